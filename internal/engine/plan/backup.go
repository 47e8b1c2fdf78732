package plan

import (
	"cmp"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
)

// planBackup plans a backup, which waits for nothing: it is most wanted when
// the cluster is at its worst.
func (b *builder) planBackup() {
	s, blocker := b.backupStep("It was asked for.")
	if b.block(blocker); blocker == nil {
		b.addPhase(phase{"backup", 1, []Step{s}})
	}
}

func (v *view) backupStep(reason string) (Step, *Blocker) {
	s := clusterStep(Backup, reason)
	s.Locking = LockNever
	source, b := v.backupSource()
	if b != nil {
		return s, b
	}
	if !v.etcd.hasQuorum() {
		s.warn("etcd has no quorum, so the snapshot of %s may lack the latest writes.", source.Name)
	}
	if !v.HasSecrets() {
		s.warn("These credentials read neither machine configs nor secrets, so the set holds only the snapshot.")
	} else {
		v.warnOfUnread(&s)
	}
	return s, nil
}

// backedUp reports whether a set records the node.
func (n *node) backedUp() bool { return n.declared && !n.waitsForConfig() }

func (v *view) warnOfUnread(s *Step) {
	if unread := v.where(func(n *node) bool { return n.backedUp() && n.machine.Config == nil }); len(unread) > 0 {
		s.warn("The set will lack the machine config of %s, which cannot be read now.", namesOf(unread))
	}
}

// backupSource returns the member that is furthest ahead.
func (v *view) backupSource() (*node, *Blocker) {
	members := v.where(func(n *node) bool { return n.machine.Etcd.ID != 0 && !n.machine.Etcd.Learner })
	switch {
	case v.alarmed(facts.Corrupt):
		return nil, v.alarm()
	case len(v.etcd.split) > 0:
		return nil, v.splitEtcd()
	case len(members) == 0:
		return nil, block(ReasonEtcdNotReady, "", "etcd answers on no control plane, so there is no snapshot to take.").
			fix("`lemnos status` says why. To copy the members' database files as they are, pass --salvage.")
	}
	source := cmp.Or(v.etcd.voting[v.etcd.leader], slices.MaxFunc(members, func(a, b *node) int {
		return cmp.Compare(a.machine.Etcd.RaftIndex, b.machine.Etcd.RaftIndex)
	}))
	// A set is no use with secrets that are not the cluster's.
	return source, v.otherSecrets(source)
}

func (v *view) backUp() Move {
	if v.accepted(call.Backup{}) {
		return Move{Done: true, Text: "the set is complete"}
	}
	source, b := v.backupSource()
	if b != nil {
		return v.endure(b, etcdPatience/5)
	}
	c := v.backupOf(source)
	c.Revision, c.ClusterUID = v.facts.Kubernetes.Revision, v.facts.Kubernetes.UID
	return Move{Call: c, Text: "streaming the snapshot of " + source.Name}
}

func (v *view) backupOf(source *node) call.Backup {
	nodes := v.where(func(n *node) bool { return n == source || n.backedUp() })
	return call.Backup{Target: call.To(source.machine), Member: source.Name, Etcd: source.machine.Etcd, Nodes: backupNodes(nodes)}
}

func backupNodes(nodes []*node) (all []call.BackupNode) {
	for _, n := range nodes {
		saved := call.BackupNode{Name: n.Name, ControlPlane: n.controlPlane(), Talos: n.machine.System.Talos, Config: n.machine.Config}
		if component := machineconfig.Kubelet; saved.Config != nil {
			if n.controlPlane() {
				component = machineconfig.APIServer
			}
			saved.Kubernetes = saved.Config.Version(component)
		}
		all = append(all, saved)
	}
	return all
}

// planConfigBackup plans a set of the machine configs, which needs neither etcd nor Kubernetes.
func (b *builder) planConfigBackup() {
	if blocker := b.configBackupBlocker(); blocker != nil {
		b.block(blocker)
		return
	}
	s := clusterStep(BackupConfigs, "It was asked for.")
	s.Locking = LockNever
	b.warnOfUnread(&s)
	b.addPhase(phase{"backup", 1, []Step{s}})
}

func (v *view) configBackupBlocker() *Blocker {
	nodes := v.where((*node).backedUp)
	anyRead := slices.ContainsFunc(nodes, func(n *node) bool { return n.machine.Config != nil })
	for _, n := range nodes {
		// Beside nodes that do take these secrets, a foreign machine is only a config that is missing.
		if b := v.otherSecrets(n); b != nil && (n.machine.Config != nil || !anyRead) {
			return b
		}
	}
	switch {
	case anyRead:
		return nil
	case !v.HasSecrets():
		return block(ReasonUnreachable, "", "These credentials read no machine config.").fix("Use the cluster's secrets.")
	}
	return block(ReasonUnreachable, "", "The machine config of no node can be read.").fix("`lemnos status` says why.")
}

func (v *view) backUpConfigs() Move {
	if v.accepted(call.Backup{}) {
		return Move{Done: true, Text: "the set is complete"}
	}
	if b := v.configBackupBlocker(); b != nil {
		return v.endure(b, etcdPatience/5)
	}
	return Move{Call: call.Backup{ConfigsOnly: true, Nodes: backupNodes(v.where((*node).backedUp))}, Text: "storing the machine configs"}
}

// planSalvage plans a copy of each member's own data, whatever state it is in.
func (b *builder) planSalvage() {
	var steps []Step
	for _, n := range b.where((*node).controlPlane) {
		if n.survives() {
			steps = append(steps, b.salvageStep(n))
		} else if n.declared && n.absence() != nil {
			b.note(n.Name, "It does not answer, so nothing is copied from it.")
		}
	}
	if len(steps) == 0 {
		b.block(block(ReasonEtcdNotReady, "", "No control plane is seen to hold etcd data.").fix("Restore from a backup."))
	}
	b.addPhase(phase{"salvage", 1, steps})
}

// survives reports whether a machine of this cluster may hold etcd data.
func (n *node) survives() bool {
	return n.controlPlane() && n.configured() && n.machine.Etcd.Data != facts.DataAbsent
}

func (v *view) salvageStep(n *node) Step {
	s := v.newStep(Salvage, n)
	s.Reason, s.Locking = "What its etcd member holds is copied into a set of its own.", LockNever
	return s
}

func (v *view) salvage(n *node) Move {
	switch {
	case v.accepted(call.Backup{}):
		return Move{Done: true, Text: "whatever database it has is copied"}
	case !n.configured() || n.goingDown():
		return wait("it to answer%s", because(n.machine.Problem))
	case n.machine.Etcd.Data == facts.DataAbsent:
		return Move{Done: true, Text: "it holds no etcd data"}
	case n.machine.Etcd.Data == facts.DataUnknown:
		return v.endure(block(ReasonEtcdNotReady, n.Name, "Its etcd data cannot be read%s.", because(n.machine.Services["etcd"].Message)).
			fix("Wait for it to boot. To wipe it without a copy, pass --skip %s=%s.", cluster.CheckSalvage, n.Name), etcdPatience)
	}
	c := v.backupOf(n)
	c.Salvage = true
	return Move{Call: c, Text: "copying its database"}
}

// planSafetyBackup puts a backup before a rollout that takes etcd to another
// minor, from which there is no way back but a restore.
func (r *rollout) planSafetyBackup() []Step {
	etcdOf := func(talos version.Version) version.Version {
		release, _ := version.TalosRelease(talos)
		return release.Etcd
	}
	var from, to version.Version
	for _, p := range r.phases {
		for _, s := range p.steps {
			if n := r.node(s.Node); s.Action == UpgradeTalos && n.controlPlane() && etcdOf(s.Versions.Talos) != etcdOf(r.running(n).Talos) {
				from, to = etcdOf(r.running(n).Talos), etcdOf(s.Versions.Talos)
			}
		}
	}
	// Once one member has moved, the backup of before is the one that counts.
	if from.IsZero() || slices.Contains(r.options.skipped(""), cluster.CheckBackup) ||
		len(r.where(func(n *node) bool { return r.etcd.votes(n) && etcdOf(n.machine.System.Talos) != from })) > 0 {
		return nil
	}

	reason := fmt.Sprintf("etcd goes from %s to %s, and only a restore leads back.", from.MinorString(), to.MinorString())
	if !r.backsUp {
		r.note("", "%s Take a backup first, or set spec.backup to have that done.", reason)
		return nil
	}
	// Whatever is in its way stops the step, and with it the rollout.
	s, _ := r.backupStep(reason)
	return []Step{s}
}
