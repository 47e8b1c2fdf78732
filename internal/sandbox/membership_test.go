package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/etcd"
	"google.golang.org/grpc/codes"

	"lemnos.dev/lemnos/internal/sandbox/referee"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

var threeVoters = map[string]bool{"node-0": true, "node-1": true, "node-2": true}

// settle outlasts the five seconds for which etcd distrusts a new connection.
func settle() { time.Sleep(5500 * time.Millisecond) }

func awaitHealthy(t *testing.T, nodes ...*client.Client) {
	t.Helper()
	for _, c := range nodes {
		awaitService(t, c, "etcd", "Running", true)
	}
}

func TestJoiningAndLeaving(t *testing.T) { inBothTiers(t, testJoiningAndLeaving) }

func testJoiningAndLeaving(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 3, Containers: true, Light: light}).withoutKubernetes(t)
	r.Fault(t, r.at(1), "stop-etcd") // The learner is added, and does not start.
	nodes := []*client.Client{r.configure(t, 0, r.controlPlane(t, 0)), r.configure(t, 1, r.controlPlane(t, 1)), r.admin(t, r.at(2))}
	bootstrap(t, nodes[0])

	t.Run("a learner has no name at first", func(t *testing.T) {
		for ctx := within(t, patience); ; time.Sleep(10 * time.Millisecond) {
			all := must(members(ctx, nodes[0], true))(t)
			if i := slices.IndexFunc(all, (*machine.EtcdMember).GetIsLearner); i >= 0 {
				wantEqual(t, all[i].GetHostname(), "")
				wantEqual(t, all[i].GetClientUrls(), nil)
				return
			}
		}
	})
	t.Run("a learner runs, unhealthy", func(t *testing.T) {
		r.Fault(t, r.at(1), "heal")
		r.Fault(t, r.at(1), "never-promote")
		r.withoutKubernetes(t)
		wantEqual(t, etcdStatus(t, nodes[1]).GetIsLearner(), true)
		wantStatus(t, send(t, nodes[1], "EtcdMemberList"), codes.Unknown, "etcdserver: rpc not supported for learner")
		awaitService(t, nodes[1], "etcd", "Running", false)
		wantStatus(t, send(t, nodes[1], "Bootstrap"), codes.AlreadyExists, notEmpty)
	})
	t.Run("a stuck learner keeps the next one out", func(t *testing.T) {
		r.configure(t, 2, r.controlPlane(t, 2))
		time.Sleep(3500 * time.Millisecond)
		awaitRoster(t, nodes[0], map[string]bool{"node-0": true, "node-1": false})
		wantEqual(t, must(etcdFiles(t, nodes[2]))(t), []string{"."})
		r.Fault(t, r.at(1), "heal")
		r.withoutKubernetes(t)
		awaitRoster(t, nodes[0], threeVoters)
		awaitHealthy(t, nodes...)
	})
	t.Run("only the leader has leadership to forfeit", func(t *testing.T) {
		forfeit := func(c *client.Client) string {
			return must(c.EtcdForfeitLeadership(bounded(t), &machine.EtcdForfeitLeadershipRequest{}))(t).GetMessages()[0].GetMember()
		}
		leader := etcdStatus(t, nodes[0]).GetLeader()
		i := slices.IndexFunc(nodes, func(c *client.Client) bool { return etcdStatus(t, c).GetMemberId() == leader })
		wantEqual(t, forfeit(nodes[(i+1)%3]), "")
		wantText(t, forfeit(nodes[i]), "node-")
		eventually(t, func() error { return differs(etcdStatus(t, nodes[i]).GetLeader() != leader, true) })
	})
	t.Run("an unknown member is not found", func(t *testing.T) {
		wantStatus(t, removeMember(t, nodes[0], 12345), codes.NotFound, "failed to remove member 12345: etcdserver: member not found")
	})

	c, oldID := nodes[2], etcdStatus(t, nodes[2]).GetMemberId()
	t.Run("after leaving, local calls hang", func(t *testing.T) {
		ok(t, send(t, c, "EtcdLeaveCluster"))
		awaitService(t, c, "etcd", "Finished", false)
		wantAbsent[*etcd.Member](t, c, "local")
		wantStatus(t, errOf(etcdFiles(t, c)), codes.Unknown, "no such file or directory")
		wantHangs(t, c, "EtcdMemberList", "EtcdStatus", "EtcdLeaveCluster")
		wantEqual(t, must(roster(t, c, false))(t), map[string]bool{"node-0": true, "node-1": true})
	})
	t.Run("a restart joins again with a new ID", func(t *testing.T) {
		r.Fault(t, r.at(2), "power-cycle")
		awaitRoster(t, nodes[0], threeVoters)
		wantEqual(t, etcdStatus(t, c).GetMemberId() != oldID, true)
	})
	oldID = etcdStatus(t, c).GetMemberId()
	t.Run("a corrupt cluster gives only raw copies, of which a stopped member's is the oldest", func(t *testing.T) {
		r.Fault(t, r.at(2), "stop-etcd")
		r.Fault(t, r.at(0), "etcd-corrupt")
		wantEqual(t, alarms(t, nodes[1]), map[string]uint64{"CORRUPT": etcdStatus(t, nodes[0]).GetMemberId()})
		wantStatus(t, send(t, nodes[1], "EtcdSnapshot"), codes.Unknown, "etcdserver: corrupt cluster")
		wantEqual(t, openDatabase(t, rawDatabase(t, c)).revision < openDatabase(t, rawDatabase(t, nodes[1])).revision, true)
	})
	t.Run("a wiped host evicts the member with its name, and inherits the alarm", func(t *testing.T) {
		r.Fault(t, r.at(2), "lose-disk")
		r.Fault(t, r.at(2), "heal")
		r.withoutKubernetes(t)
		awaitHealthy(t, r.configure(t, 2, r.controlPlane(t, 2)))
		awaitRoster(t, nodes[0], threeVoters)
		wantEqual(t, etcdStatus(t, c).GetMemberId() != oldID, true)
		wantStatus(t, send(t, c, "EtcdSnapshot"), codes.Unknown, "etcdserver: corrupt cluster")
		disarm(t, c)
		ok(t, send(t, c, "EtcdSnapshot"))
		wantEqual(t, r.rules(t), nil)
	})
	t.Run("a removed member keeps its data and restarts for ever", func(t *testing.T) {
		id := etcdStatus(t, c).GetMemberId()
		eventually(t, func() error { return removeMember(t, c, id) })
		wantEqual(t, r.rules(t), []referee.Rule{referee.LiveMemberRemoved})
		// The other members apply the removal a moment after the one that answered.
		awaitRoster(t, nodes[0], map[string]bool{"node-0": true, "node-1": true})
		wantStatus(t, removeMember(t, nodes[0], id), codes.NotFound, "etcdserver: member not found")
		wantText(t, awaitService(t, c, "etcd", "Waiting", false), "going to restart forever")
		r.Fault(t, r.at(2), "power-cycle")
		wantText(t, awaitService(t, c, "etcd", "Waiting", false), "going to restart forever")
		wantEqual(t, must(etcdFiles(t, c))(t), []string{".", "member"})
		wantEqual(t, must(roster(t, nodes[0], true))(t), map[string]bool{"node-0": true, "node-1": true})
	})
}

func vipPatch(vip string) string {
	return fmt.Sprintf("machine: {network: {interfaces: [{interface: eth0, dhcp: true, vip: {ip: %s}}]}}", vip)
}

// vipHolder returns the index of the host that answers at the VIP.
func (r *rig) vipHolder(t *testing.T) (i int, err error) {
	t.Helper()
	cert, err := serverCertificate(t, r.VIP)
	if err == nil {
		_, err = fmt.Sscanf(cert.Subject.CommonName, "node-%d", &i)
	}
	return i, err
}

func TestLosingMembers(t *testing.T) { inBothTiers(t, testLosingMembers) }

func testLosingMembers(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 3, Containers: true, Light: light}).withoutKubernetes(t)
	var nodes []*client.Client
	for i := range 3 {
		nodes = append(nodes, r.configure(t, i, r.controlPlane(t, i, vipPatch(r.VIP))))
	}
	bootstrap(t, nodes[0])
	awaitHealthy(t, nodes...)
	c, second, third := nodes[0], etcdStatus(t, nodes[1]).GetMemberId(), etcdStatus(t, nodes[2]).GetMemberId()

	t.Run("a VIP that moves silently leaves its connections hanging", func(t *testing.T) {
		holder, through := must(r.vipHolder(t))(t), r.admin(t, r.VIP)
		ok(t, send(t, through, "Version"))
		r.Fault(t, r.VIP, "blackhole-vip")
		eventually(t, func() error {
			now, err := r.vipHolder(t)
			return errors.Join(err, differs(now != holder, true))
		})
		wantHangs(t, through, "Version")
	})
	t.Run("a defragmentation gives back one member's free space", func(t *testing.T) { checkSpace(t, r, nodes) })
	t.Run("with one of three down, the others look well but cannot go", func(t *testing.T) {
		r.Fault(t, r.at(2), "stop-etcd")
		awaitService(t, nodes[2], "etcd", "Waiting", false)
		settle()
		awaitRoster(t, c, threeVoters)
		wantEqual(t, etcdStatus(t, c).GetErrors(), nil)
		wantStatus(t, removeMember(t, c, second), codes.Unknown,
			fmt.Sprintf("failed to remove member: failed to remove member %d: etcdserver: unhealthy cluster", second))
		wantHangs(t, nodes[1], "EtcdLeaveCluster")
	})
	t.Run("a reboot that costs quorum is a violation", func(t *testing.T) {
		wantEqual(t, r.rules(t), nil)
		must(apply(t, nodes[1], &machine.ApplyConfigurationRequest{Data: r.controlPlane(t, 1), Mode: modeReboot}))(t)
		awaitClosed(t, r.at(1))
		wantEqual(t, r.rules(t), []referee.Rule{referee.QuorumLost})
	})
	t.Run("without quorum, status and snapshots still answer", func(t *testing.T) {
		awaitService(t, c, "etcd", "Running", true) // the check is out of date
		wantEqual(t, awaitService(t, c, "etcd", "Running", false), "Health check failed: context deadline exceeded")
		status := etcdStatus(t, c)
		wantEqual(t, status.GetLeader(), 0)
		wantEqual(t, status.GetErrors(), []string{"etcdserver: no leader"})
		ok(t, send(t, c, "EtcdSnapshot"))
		wantStatus(t, send(t, c, "EtcdMemberList"), codes.Unknown, "etcdserver: no leader")
		wantStatus(t, removeMember(t, c, third), codes.Unknown, "etcdserver: no leader")
		wantHang(t, func(ctx context.Context) error { return errOf(c.EtcdAlarmList(ctx)) })
	})
	t.Run("without quorum, the VIP goes away", func(t *testing.T) { awaitClosed(t, r.VIP) })
	t.Run("a dead member can be removed once quorum is back", func(t *testing.T) {
		r.Fault(t, r.at(1), "power-on")
		awaitHealthy(t, c, nodes[1])
		ok(t, removeMember(t, c, third))
		wantEqual(t, r.rules(t), []referee.Rule{referee.QuorumLost})
	})
	t.Run("a blackholed member is gone for its peers, and comes back", func(t *testing.T) {
		r.Fault(t, r.at(1), "blackhole")
		eventually(t, func() error { return differs(etcdStatus(t, c).GetLeader(), 0) })
		r.Fault(t, r.at(1), "heal")
		awaitRoster(t, nodes[1], map[string]bool{"node-0": true, "node-1": true})
	})
	t.Run("the leader can leave", func(t *testing.T) {
		// etcd takes five seconds to replace a stream that has died. A leader that
		// leaves before then may never get to tell its only peer.
		time.Sleep(7 * time.Second)
		leader := 0
		if etcdStatus(t, nodes[1]).GetLeader() == second {
			leader = 1
		}
		ok(t, calls["EtcdLeaveCluster"](within(t, patience), nodes[leader]))
		awaitRoster(t, nodes[1-leader], map[string]bool{fmt.Sprint("node-", 1-leader): true})
	})
}
