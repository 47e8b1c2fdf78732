package autoscaler

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/autoscaler/autoscalertest"
)

// A message is built and compared by its fields' numbers, without the generated code.
type message = []byte

func text[T string | message](field protowire.Number, value T) message {
	return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), []byte(value))
}

func nested(field protowire.Number, parts ...message) message {
	return text(field, slices.Concat(parts...))
}

func integer(field protowire.Number, value int64) message {
	return protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), uint64(value))
}

func wireNode(id string) message {
	return nested(1, text(1, id), text(2, id), nested(3, text(1, "label"), text(2, "value")))
}

// verbatim is a codec that passes messages through.
type verbatim struct{}

func (verbatim) Name() string { return "proto" }

func (verbatim) Marshal(v any) ([]byte, error) {
	m, _ := v.(message)
	return m, nil
}

func (verbatim) Unmarshal(data []byte, v any) error {
	m, _ := v.(*message)
	*m = slices.Clone(data)
	return nil
}

type stock struct {
	*grpc.ClientConn

	t *testing.T
}

func dial(t *testing.T, s *corev1.Secret, address string) stock {
	conn, err := autoscalertest.Dial(s, address)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return stock{conn, t}
}

func (c stock) call(method string, request ...message) (answer message, _ codes.Code) {
	err := c.Invoke(c.t.Context(), "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/"+method, slices.Concat(request...), &answer, grpc.ForceCodec(verbatim{}))
	return answer, status.Code(err)
}

func (c stock) answers(want message, method string, request ...message) {
	c.t.Helper()
	if got, code := c.call(method, request...); code != codes.OK || !bytes.Equal(got, want) {
		c.t.Errorf("%s: got %s and %q, want %q", method, code, got, want)
	}
}

func (c stock) fails(want codes.Code, method string, request ...message) {
	c.t.Helper()
	if _, code := c.call(method, request...); code != want {
		c.t.Errorf("%s: got %s, want %s", method, code, want)
	}
}

func TestTheProtocol(t *testing.T) {
	f := newFixture(t)
	tc := f.addCluster(t, "team")
	c, burst := dial(t, f.secret(t, tc), f.serve(t, newProvider(f.Client, usualLimits))), text(1, "burst")
	c.fails(codes.Unimplemented, "NodeGroupTemplateNodeInfo", burst)

	r := f.roster(t, tc)
	pool := r.Pool("burst")
	pool.Autoscaling.Min, pool.Size, r.Machines = 1, 2, slices.Concat(r.Machines[:2], r.Machines[5:6], r.Machines[7:])
	pool.Problem = &v1alpha1.Problem{Reason: "QuotaExceeded", Message: "Full."}
	pool.Template = &v1alpha1.NodeTemplate{Capacity: v1alpha1.Capacity{CPUs: 2, MemoryMiB: 4096, DiskGiB: 20}, Arch: "amd64"}
	must(t, f.Client.Update(t.Context(), r))

	for _, method := range []string{"Refresh", "Cleanup", "GPULabel", "GetAvailableGPUTypes"} {
		c.answers(nil, method)
	}
	for _, method := range []string{"NodeGroupGetOptions", "PricingNodePrice", "PricingPodPrice"} {
		c.fails(codes.Unimplemented, method)
	}
	group := nested(1, text(1, "burst"), integer(2, 1), integer(3, 8), text(4, "burst (1-8)"))
	c.answers(group, "NodeGroups")
	c.answers(group, "NodeGroupForNode", wireNode("vm://0"))
	c.answers(group, "NodeGroupForNode", wireNode("lemnos-pending://b1"))
	c.answers(nested(1), "NodeGroupForNode", wireNode("vm://f"))
	c.answers(nested(1), "NodeGroupForNode")
	c.answers(slices.Concat(
		nested(1, text(1, "vm://0"), nested(2, integer(1, 1))),
		nested(1, text(1, "lemnos-pending://b1"), nested(2, integer(1, 2), nested(2, text(1, "QuotaExceeded"), text(2, "Full."), integer(3, 1)))),
		nested(1, text(1, "vm://5"), nested(2, integer(1, 3))),
	), "NodeGroupNodes", burst)
	node, err := templateNode("burst", pool.Template).Marshal()
	must(t, err)
	c.answers(slices.Concat(text(1, node), text(2, node)), "NodeGroupTemplateNodeInfo", burst)

	c.answers(nil, "NodeGroupIncreaseSize", integer(1, 3), text(2, "burst"))
	c.answers(integer(1, 5), "NodeGroupTargetSize", burst)
	c.answers(nil, "NodeGroupDecreaseTargetSize", integer(1, -1), text(2, "burst"))
	c.answers(nil, "NodeGroupDeleteNodes", wireNode("vm://0"), wireNode("lemnos-pending://b1"), text(2, "burst"))
	c.fails(codes.NotFound, "NodeGroupIncreaseSize", integer(1, 1), text(2, "fixed"))
	c.fails(codes.NotFound, "NodeGroupDeleteNodes", wireNode("vm://f"), text(2, "fixed"))
	if got := outcome(f.roster(t, tc)); got != "2 b0 b1" {
		t.Errorf("the roster has %s", got)
	}
}

// overtaking lets another write go before the first that it is given.
type overtaking struct {
	client.Client

	first func()
}

func (o *overtaking) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	if first := o.first; first != nil {
		o.first = nil
		first()
	}
	return o.Client.Update(ctx, object, options...)
}

func TestAConflictLosesNeitherWrite(t *testing.T) {
	f := newFixture(t)
	tc := f.addCluster(t, "team")
	s := f.secret(t, tc)
	other := dial(t, s, f.serve(t, newProvider(f.Client, usualLimits)))
	slow := &overtaking{f.Client, func() { other.answers(nil, "NodeGroupDeleteNodes", wireNode("vm://0"), text(2, "burst")) }}
	dial(t, s, f.serve(t, newProvider(slow, usualLimits))).answers(nil, "NodeGroupIncreaseSize", integer(1, 3), text(2, "burst"))
	if got := outcome(f.roster(t, tc)); got != "7 b0" {
		t.Errorf("the roster has %s", got)
	}
}

func TestACertificateIsForOneCluster(t *testing.T) {
	f := newFixture(t)
	ours, theirs, address := f.addCluster(t, "team"), f.addCluster(t, "other"), f.serve(t, newProvider(f.Client, usualLimits))
	c := dial(t, f.secret(t, ours), address)
	c.answers(nil, "NodeGroupDeleteNodes", wireNode("vm://0"), text(2, "burst"))
	if got := outcome(f.roster(t, ours)) + ", " + outcome(f.roster(t, theirs)); got != "4 b0, 5" {
		t.Errorf("the two rosters have %s", got)
	}

	must(t, f.Client.Delete(t.Context(), ours))
	c.fails(codes.PermissionDenied, "NodeGroups")
	ours.UID, ours.ResourceVersion = "another", ""
	must(t, f.Client.Create(t.Context(), ours))
	c.fails(codes.PermissionDenied, "NodeGroupIncreaseSize", integer(1, 1), text(2, "burst"))
	c.fails(codes.PermissionDenied, "NodeGroupForNode", wireNode("vm://0"))
	dial(t, f.secret(t, ours), address).answers(integer(1, 4), "NodeGroupTargetSize", text(1, "burst"))
}

func TestAHandshakeTakesOurCertificateAndTLS13(t *testing.T) {
	f, elsewhere := newFixture(t), newFixture(t)
	s, address := f.secret(t, f.addCluster(t, "team")), f.serve(t, newProvider(f.Client, usualLimits))
	servers := &corev1.Secret{}
	must(t, f.Client.Get(t.Context(), f.authority.secret, servers))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.Data["ca.crt"])
	for name, tt := range map[string]struct {
		from    *corev1.Secret
		version uint16
		want    codes.Code
	}{
		"its own":        {s, tls.VersionTLS13, codes.OK},
		"TLS 1.2":        {s, tls.VersionTLS12, codes.Unavailable},
		"no certificate": {nil, tls.VersionTLS13, codes.Unavailable},
		"the server's":   {servers, tls.VersionTLS13, codes.Unavailable},
		"another CA's":   {elsewhere.secret(t, elsewhere.addCluster(t, "team")), tls.VersionTLS13, codes.Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			config := &tls.Config{ServerName: "lemnos-autoscaler.lemnos-system.svc", RootCAs: roots, MaxVersion: tt.version}
			if tt.from != nil {
				config.Certificates = []tls.Certificate{*tlsPair(tt.from).parse()}
			}
			conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(credentials.NewTLS(config)))
			must(t, err)
			defer conn.Close()
			stock{conn, t}.fails(tt.want, "Refresh")
		})
	}
}

func TestLimitsHoldForEachCluster(t *testing.T) {
	f := newFixture(t)
	// Two reads at once, and a third in 1,024 seconds.
	address := f.serve(t, newProvider(f.Client, limits{calls: 1, reads: 1.0 / 1024, burst: 2048}))
	c := dial(t, f.secret(t, f.addCluster(t, "team")), address)
	c.fails(codes.ResourceExhausted, "NodeGroupForNode", wireNode(strings.Repeat("a", maxMessage)))
	c.fails(codes.InvalidArgument, "NodeGroupDeleteNodes", bytes.Repeat(wireNode("a"), mostNodes+1), text(2, "burst"))
	c.answers(nil, "Refresh")
	c.answers(nil, "Refresh")
	c.fails(codes.ResourceExhausted, "Refresh")
	dial(t, f.secret(t, f.addCluster(t, "other")), address).answers(nil, "Refresh")
}
