package sandbox_test

import (
	"crypto/sha256"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc/codes"

	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	notEmpty = "etcd data directory is not empty"
	tooFew   = "etcdserver: re-configuration failed due to not enough started members"
)

func TestBootstrap(t *testing.T) { inBothTiers(t, testBootstrap) }

func testBootstrap(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 2, Containers: true, Light: light}, noDiscovery).withoutKubernetes(t)
	c, worker := r.configure(t, 0, r.controlPlane(t, 0)), r.configure(t, 1, r.worker(t, 1))

	t.Run("etcd calls hang before it", func(t *testing.T) {
		awaitService(t, c, "etcd", "Preparing", false)
		wantEqual(t, machineStatus(t, c).Stage, runtime.MachineStageBooting)
		wantHangs(t, c, "EtcdMemberList", "EtcdStatus", "EtcdAlarmList", "EtcdSnapshot")
		wantEqual(t, must(etcdFiles(t, c))(t), []string{"."})
	})
	t.Run("a worker has no etcd", func(t *testing.T) {
		wantStatus(t, send(t, worker, "Bootstrap"), codes.FailedPrecondition, "bootstrap can only be performed on a control plane node")
		for name, what := range map[string]string{
			"EtcdMemberList": "member list", "EtcdStatus": "etcd status", "EtcdSnapshot": "etcd snapshot", "EtcdLeaveCluster": "etcd leave",
			"EtcdDefragment": "etcd defragment", "EtcdForfeitLeadership": "etcd forfeit leadership", "Kubeconfig": "kubeconfig",
		} {
			wantStatus(t, send(t, worker, name), codes.Unimplemented, what+" is only available on control plane nodes")
		}
		wantStatus(t, errOf(etcdFiles(t, worker)), codes.Unknown, "lstat /var/lib/etcd: no such file or directory")
	})
	t.Run("a quick repeat succeeds, and is no second cluster", func(t *testing.T) {
		ok(t, send(t, c, "Bootstrap"))
		bootstrap(t, c)
		wantStatus(t, send(t, c, "Bootstrap"), codes.AlreadyExists, notEmpty)
		wantEqual(t, must(etcdFiles(t, c))(t), []string{".", "member"})
		wantEqual(t, r.rules(t), nil)
	})
	t.Run("maintenance calls answer with nothing", func(t *testing.T) {
		ok(t, send(t, c, "EtcdDefragment"))
		wantEqual(t, len(must(c.EtcdAlarmList(bounded(t)))(t).GetMessages()[0].GetMemberAlarms()), 0)
		wantEqual(t, len(must(c.EtcdAlarmDisarm(bounded(t)))(t).GetMessages()[0].GetMemberAlarms()), 0)
	})
	t.Run("a snapshot ends with its checksum", func(t *testing.T) {
		data := must(snapshot(bounded(t), c))(t)
		sum := sha256.Sum256(data[:len(data)-sha256.Size])
		wantEqual(t, data[len(data)-sha256.Size:], sum[:])
	})
	t.Run("a truncated snapshot ends without an error", func(t *testing.T) {
		r.Fault(t, r.at(0), "truncate-snapshot")
		wantEqual(t, len(must(snapshot(bounded(t), c))(t))%512, sha256.Size/2)
		wantEqual(t, len(must(snapshot(bounded(t), c))(t))%512, sha256.Size)
	})
	t.Run("a defragmentation frees only the space that is not in use", func(t *testing.T) {
		for _, args := range [][]string{{"full"}, nil} {
			r.Fault(t, r.at(0), "etcd-nospace", args...)
			ok(t, send(t, c, "EtcdDefragment"))
			wantEqual(t, etcdStatus(t, c).GetDbSize() > large, args != nil)
		}
		disarm(t, c)
	})
	if !light { // the model's database does not grow
		t.Run("the database can be filled", func(t *testing.T) {
			r.Fault(t, r.at(0), "fill-etcd", "16")
			if size := len(must(snapshot(bounded(t), c))(t)) >> 20; size < 14 || size > 18 {
				t.Errorf("got a snapshot of %d MiB, want about 16", size)
			}
		})
	}
	t.Run("the only member stays", func(t *testing.T) {
		wantStatus(t, send(t, c, "EtcdForfeitLeadership"), codes.Unknown, "failed to forfeit leadership: cannot forfeit leadership, only one member")
		wantStatus(t, send(t, c, "EtcdLeaveCluster"), codes.Unknown, tooFew)
		wantStatus(t, removeMember(t, c, etcdStatus(t, c).GetMemberId()), codes.Unknown, tooFew)
	})
	t.Run("an empty cluster in place of a lost one has the old ID, and is a violation", func(t *testing.T) {
		before := etcdStatus(t, c).GetMemberId()
		r.Fault(t, r.at(0), "lose-disk")
		bootstrap(t, r.configure(t, 0, r.controlPlane(t, 0)))
		wantEqual(t, etcdStatus(t, c).GetMemberId(), before)
		wantEqual(t, r.rules(t), []referee.Rule{referee.SecondCluster})
	})
}

func removeMember(t *testing.T, c *client.Client, id uint64) error {
	t.Helper()
	return c.EtcdRemoveMemberByID(bounded(t), &machine.EtcdRemoveMemberByIDRequest{MemberId: id})
}

func TestRefereeReportsADoubleBootstrapByHand(t *testing.T) {
	inBothTiers(t, testRefereeReportsADoubleBootstrapByHand)
}

func testRefereeReportsADoubleBootstrapByHand(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 2, Containers: true, Light: light}, noDiscovery).withoutKubernetes(t)
	first, second := r.configure(t, 0, r.controlPlane(t, 0)), r.configure(t, 1, r.controlPlane(t, 1))
	r.useTalosctl(t)

	// Nobody joins the second host, since it is not the cluster's endpoint.
	r.talosctl(t, "bootstrap", "-n", r.at(1))
	awaitService(t, second, "etcd", "Running", true)
	r.talosctl(t, "bootstrap", "-n", r.at(0))
	awaitService(t, first, "etcd", "Running", true)

	wantEqual(t, must(roster(t, second, true))(t), map[string]bool{"node-1": true})
	wantEqual(t, must(roster(t, second, false))(t), map[string]bool{"node-0": true})
	wantEqual(t, r.rules(t), []referee.Rule{referee.SecondCluster})
	var served []string
	for _, call := range r.Report(t).Writes() {
		if call.Method == "Bootstrap" {
			served = append(served, call.Host)
		}
	}
	wantEqual(t, served, []string{r.at(1), r.at(0)})
}
