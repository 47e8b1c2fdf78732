package hub

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/signing"
)

// story is one cluster's life with its agent. Each step begins where the last has ended.
type story struct {
	*rig

	prod *tenant
	web  *packsv1.ClusterPack
}

func TestTheHubAndItsAgents(t *testing.T) {
	s := story{rig: newRig(t, 2*time.Second)}
	pending := v1alpha1.TalosClusterStatus{Phase: v1alpha1.ClusterRunning}
	condition.Set(&pending.Conditions, 1, v1alpha1.ConditionCNIPending, true, v1alpha1.ReasonCNIPending, "")
	s.prod = s.addTenant(t, pending)
	s.web = s.addPack(t, s.prod.tc, "web")
	s.prod.apply(t, s.web.Spec.Digest)
	s.start(t)

	t.Run("a tenant reaches only its own", s.testIsolation)
	t.Run("bad messages", s.testBadMessages)
	t.Run("events are stored once", s.testEventsOnce)
	t.Run("what ends a stream", s.testEndings)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"enrolment", s.testEnrolment}, {"rights", s.testRights}, {"idle", s.testIdle}, {"drift", s.testDrift},
		{"bad documents, while management is away", s.testBadDocuments}, {"keys and certificates", s.testKeys}, {"a revoked pack", s.testRevokedPack},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (s story) testEnrolment(t *testing.T) {
	s.awaitAgent(t, "prod", "enrolment=CNIPending")
	if s.prod.secret(t).Name != "" {
		t.Fatal("the agent was installed before the CNI")
	}
	s.setStatus(t, s.prod.tc, func() { s.prod.tc.Status.Conditions = nil })
	s.awaitAgent(t, "prod", "connected=true enrolment=Enrolled")
	s.awaitAgent(t, "prod", "PacksVerified=Verified")
	s.awaitAgent(t, "prod", "PacksWatched=Succeeded")
	if got, want := s.prod.awaitReceipt(t, "Ready=Verified").Status.Verified, (packsv1.VerifiedPack{Version: "1", Digest: s.web.Spec.Digest, KeyID: s.ring.SignerID()}); *got != want {
		t.Errorf("the receipt has %v, want %v", got, want)
	}
	if a := s.agent(t, "prod"); a.Version == "" || fmt.Sprint(a.Capabilities) != "[PackList PermissionSnapshot Drift Events]" || !strings.HasPrefix(fmt.Sprint(a.NodeVersions), "[2 with kubelet v1.") {
		t.Errorf("the status has %+v", a)
	}
}

func (s story) testRights(t *testing.T) {
	for question, want := range map[string]bool{
		"list clusterroles.rbac.authorization.k8s.io - -": true, "watch secrets default token": true,
		"list secrets default -": false, "list secrets default other": false, "update secrets lemnos-agent lemnos-agent": false,
		"list pods default -": false, "delete configmaps default settings": false, "update configmaps kube-system lemnos-pack-web": false,
	} {
		words := strings.Split(strings.ReplaceAll(question, " -", " "), " ")
		resource, group, _ := strings.Cut(words[1], ".")
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:lemnos-agent:lemnos-agent",
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: words[0], Resource: resource, Group: group, Namespace: words[2], Name: words[3]},
		}}
		if must(t, s.prod.Create(t.Context(), review)); review.Status.Allowed != want {
			t.Errorf("the agent may %s: %t", question, !want)
		}
	}
}

func (s story) events(t *testing.T) (text string) {
	var all []string
	for _, e := range get[v1alpha1.AgentLog](t, s, team, "prod").Events {
		all = append(all, e.Reason)
	}
	return strings.Join(all, " ") + "."
}

func (s story) testIdle(t *testing.T) {
	await(t, "PackVerified.", func() string { return s.events(t) })
	before := s.prod.versions(t, s.rig)
	time.Sleep(2 * s.Options.Interval)
	if after := s.prod.versions(t, s.rig); after != before {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
}

func (s story) testDrift(t *testing.T) {
	// Neither a field that the pack does not hold is drift, nor what the installer is in the middle of.
	s.prod.edit(t, "{data: {size: large}}")
	s.prod.record.Unfinished = &s.prod.record.Revisions[0]
	s.prod.writeRecord(t)
	s.prod.edit(t, "{data: {colour: green}}")
	s.prod.awaitReceipt(t, "Ready=NotInstalled")
	s.prod.apply(t, s.web.Spec.Digest)
	await(t, "PackVerified PackVerified.", func() string { return s.events(t) })

	s.prod.edit(t, "{data: {colour: red}}")
	s.awaitSignal(t, "prod.web", "Reported [changed] [changed: ConfigMap default/settings]")
	patch(t, s.manager, get[v1alpha1.DriftSignal](t, s, team, "prod.web"), "{spec: {state: Correcting}}")
	must(t, s.prod.Delete(t.Context(), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "web"}}))
	patch(t, s.prod, get[corev1.Secret](t, s.prod, "default", "token"), "{metadata: {labels: {packs.lemnos.dev/member: null}}}")
	s.awaitSignal(t, "prod.web", "Correcting [changed deleted] [changed: ConfigMap default/settings changed: Secret default/token deleted: ClusterRole web]")
	s.prod.apply(t, s.web.Spec.Digest)
	s.awaitSignal(t, "prod.web", "no signal")
	await(t, "PackRestored", func() string { return s.events(t) })
}

// otherHub has the hub's certificate and address, and hands each stream to the test.
type otherHub struct {
	wire.UnimplementedHubServer

	streams chan wire.Hub_ConnectServer
}

func (h otherHub) Connect(stream wire.Hub_ConnectServer) error {
	h.streams <- stream
	<-stream.Context().Done()
	return nil
}

func (h otherHub) next(t *testing.T) (wire.Hub_ConnectServer, int64) {
	t.Helper()
	select {
	case stream := <-h.streams:
		up, err := stream.Recv()
		must(t, err)
		return stream, up.GetHello().GetSequences()[protocol.PackListKind]
	case <-time.After(patience):
		t.Fatal("the agent does not connect")
		return nil, 0
	}
}

func (s story) testBadDocuments(t *testing.T) {
	s.prod.awaitReceipt(t, "Ready=Verified")
	s.kill()
	ca, err := pairIn(get[corev1.Secret](t, s, system, env.AgentSecret))
	must(t, err)
	config, err := serverConfig(&ca)
	must(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", s.Options.AgentAddress)
	must(t, err)
	g, other := grpc.NewServer(grpc.Creds(credentials.NewTLS(config))), otherHub{streams: make(chan wire.Hub_ConnectServer, 8)}
	wire.RegisterHubServer(g, other)
	go func() { _ = g.Serve(listener) }()
	defer g.Stop()

	// Were one of these accepted, the receipt would go.
	stream, held := other.next(t)
	offer := func(ring signing.Ring, subject string, sequence int64, signed, sent []byte, want string) {
		t.Helper()
		d := signing.Document{Kind: protocol.PackListKind, Subject: subject, Sequence: sequence, Payload: signed}
		d.Signature, err = ring.Sign(d.Statement())
		must(t, err)
		d.Payload = sent
		must(t, stream.Send(protocol.ToWire(d)))
		if got := s.prod.awaitReceipt(t, want); !strings.Contains(reasons(got.Status.Conditions), "Ready=Verified") || got.Status.Verified.Version != "1" {
			t.Errorf("the last good state is lost: %+v", got.Status)
		}
	}
	empty, newer := protocol.PackList{}.Payload(), []byte(`{"format": 2}`)
	offer(signing.Ring{}.Rotate(), "default/prod", held+1, empty, empty, "unknown key")
	offer(s.ring, "default/prod", held+1, newer, empty, "the signature does not match")
	offer(s.ring, "default/other", held+1, empty, empty, "DocumentAccepted=Foreign")
	offer(s.ring, "default/prod", held+1, newer, newer, "DocumentAccepted=Malformed")
	s.prod.edit(t, "{data: {colour: red}}")
	awaitUp(t, stream, func(up *wire.Up) bool {
		return slices.ContainsFunc(up.GetReport().GetPacks(), func(p *wire.PackDrift) bool { return len(p.GetChanged()) > 0 })
	})
	s.prod.killAgent(t)
	stream, remembered := other.next(t)
	if remembered != held || held == 0 {
		t.Errorf("the agent had the sequence %d, and after its restart has %d", held, remembered)
	}
	offer(s.ring, "default/prod", held, empty, empty, "DocumentAccepted=Replayed")
	// The next pod has another disk.
	must(t, s.prod.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(protocol.Namespace)))
	other.next(t)

	g.Stop()
	s.start(t)
	s.prod.awaitReceipt(t, "DocumentAccepted=Verified")
	s.awaitSignal(t, "prod.web", "changed: ConfigMap default/settings")
	await(t, "2 accepted", func() string { return fmt.Sprint(strings.Count(s.events(t), "DocumentAccepted"), " accepted") })
	if got := s.events(t); strings.Count(got, "DocumentRefused") != 5 || strings.Count(got, "Started") != 3 || get[v1alpha1.AgentLog](t, s, team, "prod").Lost != 0 {
		t.Errorf("events are lost or doubled: %s", got)
	}
}

func awaitUp(t *testing.T, stream wire.Hub_ConnectServer, wanted func(*wire.Up) bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		up, err := stream.Recv()
		if must(t, err); wanted(up) {
			return
		}
	}
	t.Fatal("the agent does not send what is expected")
}

func (s story) testKeys(t *testing.T) {
	s.ring = s.ring.Rotate()
	must(t, s.Update(t.Context(), s.ringSecret()))
	s.prod.awaitReceipt(t, "signed by the key "+s.ring.SignerID())

	replaced := func(change func()) protocol.Enrolment {
		was := s.prod.secret(t).Data
		change()
		await(t, "true", func() string { return fmt.Sprint(!slices.Equal(s.prod.secret(t).Data["tls.crt"], was["tls.crt"])) })
		former, err := protocol.ParseEnrolment(was)
		must(t, err)
		return former
	}
	replaced(func() {
		patch(t, s, get[corev1.Secret](t, s, team, "prod-agent"), "{metadata: {annotations: {lemnos.dev/renew-after: '2020-01-01T00:00:00Z'}}}")
	})
	revoked := replaced(func() { patch(t, s, s.prod.tc, "{metadata: {annotations: {lemnos.dev/reenrol: stolen}}}") })
	// Taking the annotation away brings no certificate back.
	patch(t, s, s.prod.tc, "{metadata: {annotations: null}}")
	dial(t, revoked).ends(t, "PermissionDenied desc = the certificate has been revoked")
	s.prod.apply(t, s.web.Spec.Digest)
	s.awaitSignal(t, "prod.web", "no signal")
}

func (s story) testRevokedPack(t *testing.T) {
	patch(t, s, s.web, "{spec: {revoked: true}}")
	s.awaitAgent(t, "prod", "PacksVerified=Revoked")
	if receipt := s.prod.awaitReceipt(t, "Ready=Revoked"); receipt.Status.Verified == nil || get[corev1.ConfigMap](t, s.prod, "default", "settings").Name == "" {
		t.Errorf("a revocation has removed something: %+v", receipt.Status)
	}

	// The rights go with the pack, and so does the receipt.
	must(t, s.prod.Delete(t.Context(), s.prod.record.ConfigMap()))
	must(t, s.Delete(t.Context(), &packsv1.PackInstalled{ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: "prod.web"}}))
	s.prod.awaitReceipt(t, "not found")
	await(t, "1 rule", func() string {
		return fmt.Sprint(len(get[rbacv1.ClusterRole](t, s.prod, "", protocol.Name).Rules), " rule")
	})

	node := get[corev1.Node](t, s.prod, "", "management-0")
	extra := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "extra"}, Status: corev1.NodeStatus{NodeInfo: node.Status.NodeInfo}}
	extra.Status.NodeInfo.KubeletVersion = "v1.99.0"
	must(t, s.prod.Create(t.Context(), extra))
	await(t, "1 with kubelet v1.99.0", func() string { return fmt.Sprint(s.agent(t, "prod").NodeVersions) })
}
