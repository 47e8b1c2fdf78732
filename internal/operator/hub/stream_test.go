package hub

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/uplink"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/operator/certs"
	"lemnos.dev/lemnos/internal/signing"
)

// call is a stream on which the test speaks for an agent.
type call struct {
	stream wire.Hub_ConnectClient
	err    error
}

func dial(t *testing.T, e protocol.Enrolment, first ...*wire.Up) call {
	t.Helper()
	conn, err := uplink.Dial(e)
	must(t, err)
	// It is shorter than any of the hub's own waits, so no refusal can be one of those.
	ctx, cancel := context.WithTimeout(t.Context(), greetingTime-time.Second)
	t.Cleanup(func() {
		cancel()
		_ = conn.Close()
	})
	var c call
	if c.stream, c.err = wire.NewHubClient(conn).Connect(ctx); c.err == nil {
		c.send(first...)
	}
	return c
}

func (c call) send(messages ...*wire.Up) {
	for _, up := range messages {
		_ = c.stream.Send(up) // Recv says why it has failed.
	}
}

func (c call) until(t *testing.T, wanted func(*wire.Down) bool) *wire.Down {
	t.Helper()
	must(t, c.err)
	for {
		down, err := c.stream.Recv()
		if must(t, err); wanted(down) {
			return down
		}
	}
}

func (c call) document(t *testing.T) signing.Document {
	t.Helper()
	return protocol.FromWire(c.until(t, func(d *wire.Down) bool { return d.GetDocument() != nil }).GetDocument())
}

func (c call) ends(t *testing.T, want string) {
	t.Helper()
	for c.err == nil {
		_, c.err = c.stream.Recv()
	}
	if !strings.Contains(c.err.Error(), want) {
		t.Errorf("got %v, want %q", c.err, want)
	}
}

func hello(sequence int64) *wire.Up {
	return &wire.Up{Body: &wire.Up_Hello{Hello: &wire.Hello{
		Version: "test", Capabilities: []string{protocol.PackListKind}, Sequences: map[string]int64{protocol.PackListKind: sequence},
	}}}
}

func report(r *wire.Report) *wire.Up { return &wire.Up{Body: &wire.Up_Report{Report: r}} }

func events(acknowledged int64, sequences ...int64) *wire.Up {
	batch := &wire.Events{Spool: "one", Acknowledged: acknowledged}
	for _, sequence := range sequences {
		batch.Events = append(batch.Events, &wire.Event{Sequence: sequence, UnixSeconds: 1, Reason: "Tested", Subject: fmt.Sprint(sequence)})
	}
	return &wire.Up{Body: &wire.Up_Events{Events: batch}}
}

// enrolled returns once the hub knows of a new cluster.
func (r *rig) enrolled(t *testing.T, name string) (*v1alpha1.TalosCluster, protocol.Enrolment) {
	t.Helper()
	tc := r.addEnrolled(t, name)
	r.awaitAgent(t, name, "enrolment=Suspended")
	e := r.enrolment(t, identityOf(tc), time.Hour)
	await(t, "<nil>", func() string {
		c := dial(t, e, hello(0))
		if c.err == nil {
			_, c.err = c.stream.Recv()
		}
		return fmt.Sprint(c.err)
	})
	return tc, e
}

func (r *rig) testIsolation(t *testing.T) {
	a, ofA := r.enrolled(t, "a")
	b, _ := r.enrolled(t, "b")
	r.addPack(t, b, "theirs")
	r.addPack(t, a, "ours")

	// The sequence is that of a management cluster whose clock was far ahead.
	const ahead = 1 << 60
	c := dial(t, ofA, hello(ahead))
	d := c.document(t)
	for !strings.Contains(string(d.Payload), "ours") {
		d = c.document(t)
	}
	if err := r.ring.Trusted().Verify(d.Statement(), d.Signature); err != nil || d.Subject != "default/a" || d.Sequence <= ahead || strings.Contains(string(d.Payload), "theirs") {
		t.Errorf("a was sent %s for %s, with the sequence %d: %v", d.Payload, d.Subject, d.Sequence, err)
	}
	c.send(events(0, 1), report(&wire.Report{Packs: []*wire.PackDrift{
		{Name: "theirs", Judged: true, Deleted: []string{"x"}}, {Name: "b.theirs", Judged: true, Deleted: []string{"x"}}, {Name: "ours", Judged: true, Deleted: []string{"y"}, More: 3},
	}}))
	r.awaitSignal(t, "a.ours", "[deleted: y and 3 more]")
	var signals v1alpha1.DriftSignalList
	if must(t, r.List(t.Context(), &signals)); len(signals.Items) != 1 || get[v1alpha1.AgentLog](t, r, team, "b").Name != "" {
		t.Errorf("a has written for another: %v", signals.Items)
	}

	dial(t, r.enrolment(t, identity{identityOf(b).cluster, a.UID, "first"}, time.Hour), hello(0)).ends(t, "PermissionDenied")
	dial(t, r.enrolment(t, identity{types.NamespacedName{Namespace: system, Name: "a"}, a.UID, "first"}, time.Hour), hello(0)).ends(t, "PermissionDenied")
	dial(t, r.enrolment(t, identity{}, time.Hour), hello(0)).ends(t, "not an agent's")

	config, err := ofA.TLS()
	must(t, err)
	cert, key, err := certs.Sign(identityOf(b).template(time.Hour), nil, nil, time.Now())
	must(t, err)
	selfMade, err := tls.X509KeyPair(cert, key)
	must(t, err)
	for want, change := range map[string]func(*tls.Config){
		"protocol version":     func(c *tls.Config) { c.MinVersion, c.MaxVersion = tls.VersionTLS12, tls.VersionTLS12 },
		"certificate required": func(c *tls.Config) { c.Certificates = nil },
		"unknown certificate authority": func(c *tls.Config) {
			c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &selfMade, nil }
		},
	} {
		dialer := tls.Dialer{Config: config.Clone()}
		dialer.Config.NextProtos = []string{"h2"}
		change(dialer.Config)
		conn, err := dialer.DialContext(t.Context(), "tcp", ofA.Address)
		if err == nil {
			_, err = conn.Read(make([]byte, 1))
			_ = conn.Close()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func (r *rig) testBadMessages(t *testing.T) {
	garbled, unknown := &wire.Up{}, &wire.Up{}
	garbled.ProtoReflect().SetUnknown([]byte{0xff, 0xff})
	unknown.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 99, protowire.BytesType), nil))
	n := 0
	for want, messages := range map[string][]*wire.Up{
		"ResourceExhausted desc = grpc: received message larger than max": {hello(0), report(&wire.Report{NodeVersions: []string{strings.Repeat("a", protocol.MaxUp)}})},
		"failed to unmarshal":           {garbled},
		"no body that this hub knows":   {hello(0), unknown},
		"one Hello, which comes first":  {events(0, 1)},
		"PackList is out of range":      {hello(-1)},
		"101 packs, and the limit is":   {hello(0), report(&wire.Report{Packs: make([]*wire.PackDrift, protocol.MaxPacks+1)})},
		"must be one printable line":    {hello(0), report(&wire.Report{NodeVersions: []string{"\x1b[2J"}})},
		"sequences of events must rise": {hello(0), events(0, 2, 1)},
	} {
		n++
		_, e := r.enrolled(t, fmt.Sprint("bad-", n))
		dial(t, e, messages...).ends(t, want)
	}

	_, e := r.enrolled(t, "eager")
	c, began := dial(t, e, hello(0)), time.Now()
	for range messageBurst + messageRate {
		c.send(&wire.Up{Body: &wire.Up_Heartbeat{Heartbeat: &wire.Heartbeat{}}})
		c.until(t, func(d *wire.Down) bool { return d.GetHeartbeat() != nil })
	}
	if took := time.Since(began); took < time.Second {
		t.Errorf("more than a burst was answered in %v", took)
	}
}

func (r *rig) testEventsOnce(t *testing.T) {
	_, e := r.enrolled(t, "audited")
	store := func(batch *wire.Up, want int64) {
		t.Helper()
		if got := dial(t, e, hello(0), batch).until(t, func(d *wire.Down) bool { return d.GetAck() != nil }).GetAck().GetSequence(); got != want {
			t.Errorf("%d is acknowledged, want %d", got, want)
		}
	}
	store(events(0, 1, 2), 2)
	// The agent has missed the acknowledgement, and later its spool overflows.
	r.kill()
	r.start(t)
	store(events(0, 1, 2, 3), 3)
	store(events(3, 6), 6)
	l := get[v1alpha1.AgentLog](t, r, team, "audited")
	var got []string
	for _, e := range l.Events {
		got = append(got, e.Subject)
	}
	if fmt.Sprint(got) != "[1 2 3 6]" || l.Lost != 2 {
		t.Errorf("the log has %v, and has lost %d", got, l.Lost)
	}
	l.Events = nil
	if err := r.Update(t.Context(), l); err == nil || !strings.Contains(err.Error(), "Only the Lemnos manager") {
		t.Errorf("an admin's edit of the log: %v", err)
	}
}

func (r *rig) testEndings(t *testing.T) {
	tc, e := r.enrolled(t, "ended")
	live := func(e protocol.Enrolment) call {
		c := dial(t, e, hello(0))
		c.document(t)
		return c
	}
	first, second := live(e), live(r.enrolment(t, identityOf(tc), 3*time.Second))
	first.ends(t, "another agent of this cluster has connected")
	second.ends(t, "the certificate has expired")

	c := live(e)
	patch(t, r, tc, "{metadata: {annotations: {lemnos.dev/reenrol: now}}}")
	c.ends(t, "the certificate has been revoked")

	tc, e = r.enrolled(t, "deleted")
	c = live(e)
	must(t, r.Delete(t.Context(), tc))
	c.ends(t, "has been deleted")
	r.awaitAgent(t, "ended", "connected=false")
}

func TestALogKeepsItsLatestEvents(t *testing.T) {
	for size, want := range map[int]int{1: maxLogEvents, protocol.MaxText: maxLogBytes / (protocol.MaxText + 60)} {
		l := &v1alpha1.AgentLog{}
		for spool := range 20 {
			batch := &wire.Events{Spool: fmt.Sprint(spool)}
			for i := range int64(protocol.MaxEvents) {
				batch.Events = append(batch.Events, &wire.Event{Sequence: i + 1, Reason: "A", Subject: fmt.Sprintf("%02d", spool), Message: strings.Repeat("a", size)})
			}
			appendTo(l, batch)
		}
		if n := len(l.Events); n > want || n < want-10 || l.Dropped != int64(2000-n) || l.Events[n-1].Subject != "19" || len(l.Cursors) != maxCursors || l.Cursors[0].Spool != "19" {
			t.Errorf("with events of %d bytes, it has %d, has dropped %d, and has the cursors %v", size, n, l.Dropped, l.Cursors)
		}
	}
}
