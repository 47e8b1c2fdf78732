package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// Source is what a restore starts from. It has been verified.
type Source struct {
	// Name is the ID of a set, or the path of a file.
	Name string
	// Time, the versions and Secrets are those of the backup, and are zero for a file.
	Time              time.Time
	Talos, Kubernetes version.Version
	Secrets           *secrets.Bundle

	// SHA256, ClusterUID and Raw describe the database, for a restore of etcd.
	SHA256, ClusterUID string
	Raw                bool
	// Configs are by node, for a restore of machine configs.
	Configs map[string]*machineconfig.Config
}

func (s *Source) String() string {
	if s.Time.IsZero() {
		return s.Name
	}
	return fmt.Sprintf("%s (taken %s)", s.Name, s.Time.UTC().Format("2006-01-02 15:04 MST"))
}

func (p *Planner) restores() bool { return p.options.Request.Action == Restore }

// resumes reports whether the journal's restore is the one that was asked for.
func (v *view) resumes() bool {
	r := v.journal.Restore
	return r.Open() && (v.source == nil || v.source.SHA256 == r.Snapshot)
}

// recovered reports whether etcd's data is that of the restore in progress.
func (v *view) recovered() bool {
	return v.resumes() && v.journal.Restore.Stage == journal.Recovering && v.etcd.exists
}

// unrestored returns why nothing but a restore may be planned. One that has
// sent no snapshot to a cluster that works again has been called off.
func (v *view) unrestored() *Blocker {
	r := v.journal.Restore
	repair := v.etcd.exists && (v.options.Request.Action != "" || len(v.options.Nodes) > 0)
	if !r.Open() || v.abandonsRestore() || repair || !v.etcd.exists && v.options.allows(AllowNewCluster, "") {
		return nil
	}
	return block(ReasonRestoreUnfinished, "", "A restore from %s has begun and not ended.", r.Backup).fix("Run `lemnos restore` again; it picks up where it stopped.")
}

func (v *view) abandonsRestore() bool {
	return v.journal.Restore.Stage == journal.Clearing && v.etcd.hasQuorum() && !v.restores()
}

// planRestore follows Talos's procedure: no control plane may hold etcd data
// when one of them starts from the snapshot, and the others then join it.
func (b *builder) planRestore() {
	first := b.preferred()
	if n := b.node(b.journal.Restore.Node); b.resumes() && n != nil && n.declared {
		first = n
	}
	switch {
	case first == nil:
		b.block(block(ReasonUnsupportedChange, "", "No control plane is managed by Lemnos.").fix("Remove `manage: none`."))
		return
	case !b.recovered() && !b.planClearing(first):
		return
	}

	for _, n := range b.where(func(n *node) bool { return n.waitsForConfig() && n.record.Identity.Conflicts(n.machine.Identity) }) {
		b.note(n.Name, "It was %s, and is restored onto another machine, %s. The old one must never boot with its disk.", n.record.Identity, n.machine.Identity)
	}

	s := b.newStep(Recover, first)
	s.Reason, s.Locking, s.Resumed = "etcd starts anew here, from the snapshot.", LockIfReachable, b.recovered()
	if b.source != nil {
		s.Reason = fmt.Sprintf("etcd starts anew here, from %s. What was written since is lost.", b.source)
	}
	b.addPhase(phase{"recover", 1, []Step{s}})
	b.addPhase(phase{"tidy", 1, []Step{clusterStep(Tidy, "The lock, the cordons and the machines that Lemnos had at the time of the backup are cleared away.")}})
	b.planReturn(first)
	b.addPhase(phase{"end", 1, []Step{clusterStep(EndRestore, "The journal records that the cluster is back.")}})

	// Half a restore is worse than none.
	if len(b.plan.Blockers) > 0 && !b.recovered() {
		b.plan.Steps, b.plan.Groups = []Step{}, []Group{}
	}
}

// planClearing plans all that comes before the snapshot is sent. It returns
// false if there is nothing more to plan for now.
func (b *builder) planClearing(first *node) bool {
	if b.source == nil {
		b.block(block(ReasonRestoreUnfinished, "", "etcd has to be recovered from %s again, which cannot be read now.", b.journal.Restore.Backup).
			fix("Make it readable, or name another backup."))
		return false
	}
	if b.planAwait() {
		return false
	}
	b.block(b.rewind(), cmp.Or(b.foreignSource(), b.outdatedSource()))
	if len(b.where((*node).survives)) == 0 {
		b.block(b.servedElsewhere())
	}

	var early, late, salvage []Step
	wipe := clusterStep(ClearEtcd, "")
	wipe.Cost, wipe.Locking = CostDataLoss, LockIfReachable
	for _, n := range b.where((*node).controlPlane) {
		// Only its config makes a machine mount the partition that it has kept.
		hides := n.declared && n.machine.KeepsData && !n.installs()
		holds := hides || n.survives() || !n.declared && !n.waitsForConfig()
		b.block(b.unfit(n, holds))
		if holds {
			wipe.Objects = append(wipe.Objects, n.Name)
		}
		if (hides || n.survives()) && !slices.Contains(b.options.skipped(n.Name), cluster.CheckSalvage) {
			salvage = append(salvage, b.salvageStep(n))
		}

		if hides || n == first && n.newcomer() {
			s, blocker := b.newcomer(n, Configure)
			s.Locking = LockIfReachable
			if b.block(blocker); hides {
				early = append(early, s)
			} else {
				late = append(late, s)
			}
		}
	}

	b.addPhase(phase{"mount", len(early), early})
	b.addPhase(phase{"salvage", 1, salvage})
	if len(wipe.Objects) > 0 {
		wipe.Reason = fmt.Sprintf("The EPHEMERAL partition of %s is wiped, so that no old member is left.", list(wipe.Objects))
		wipe.warn("They reboot together and are not drained. Volumes on that partition are lost with etcd's data.")
		b.addPhase(phase{"clear", 1, []Step{wipe}})
	}
	b.addPhase(phase{"configure", 1, late})
	return true
}

// newcomer reports whether a machine is blank, or has had only its first config.
func (n *node) newcomer() bool { return n.waitsForConfig() || n.owned && !n.record.Joined }

// planAwait plans only to wait, while a control plane is on its way up or down.
func (b *builder) planAwait() bool {
	moving := b.where(func(n *node) bool {
		// One that never shows its data can still be wiped, if that is allowed.
		return b.unsettled(n) && (b.journal.Restore.Open() || n.configured()) && (!n.configured() || n.goingDown() || !b.options.allows(AllowWipe, n.Name))
	})
	if len(moving) == 0 {
		return false
	}
	s := clusterStep(AwaitMachines, fmt.Sprintf("It does not show yet whether %s holds etcd data.", namesOf(moving)))
	s.Locking = LockNever
	b.addPhase(phase{"await", 1, []Step{s}})
	b.plan.Partial = true
	b.note("", "The rest is planned once that is done.")
	return true
}

func (v *view) unsettled(n *node) bool {
	return n.declared && n.controlPlane() && n.stranger == nil &&
		(n.leavesMaintenance() || n.goingDown() || !n.waitsForConfig() && n.machine.Etcd.Data == facts.DataUnknown)
}

// rewind returns a blocker while the cluster works, unless that is allowed.
func (v *view) rewind() *Blocker {
	if !v.etcd.hasQuorum() || v.alarmed(facts.Corrupt) || v.options.allows(AllowRewind, "") {
		return nil
	}
	b := block(ReasonQuorumStands, "", "etcd has quorum, so a restore would throw away a cluster that works, and all that it has stored since the backup.")
	if r := v.journal.Restore; r.Stage == journal.Restored && r.Snapshot == v.source.SHA256 {
		b.Detail += fmt.Sprintf(" It was restored from this very backup on %s.", r.Began.Format("2006-01-02 at 15:04 MST"))
	}
	return b.fix("A lost control plane needs only `lemnos apply` or `lemnos node replace`. To go back to the backup all the same, allow that.").unless(AllowRewind)
}

// rotatedSince lists the keys that have changed since the source was taken.
func (v *view) rotatedSince() []secrets.Key {
	if v.source.Secrets == nil || v.secrets == nil {
		return nil
	}
	return v.secrets.Differences(v.source.Secrets)
}

func (v *view) foreignSource() *Blocker {
	if v.source.Secrets == nil || v.secrets == nil || v.source.Secrets.ClusterID() == v.secrets.ClusterID() {
		return nil
	}
	return block(ReasonOtherSecrets, "", "The set %s is of another cluster than these secrets.", v.source.Name).fix("Use one of this cluster's sets.")
}

func (v *view) outdatedSource() *Blocker {
	if keys := v.rotatedSince(); len(keys) > 0 && !v.options.allows(AllowOldKeys, "") {
		return block(ReasonOldKeys, "", "The set %s is from before the rotation of %s. Tokens and certificates that the old keys signed and that Kubernetes stores would come back, and not work.", v.source.Name, list(keys)).
			fix("Use a later set. If there is none, allow this one: the machines keep the current keys.").unless(AllowOldKeys)
	}
	return nil
}

// unfit returns why a control plane cannot take part in a restore.
func (v *view) unfit(n *node, holdsData bool) *Blocker {
	switch {
	case n.declared && n.stranger != nil:
		return n.stranger
	case n.declared && n.absence() != nil:
		return n.absence().fix("It may hold etcd data, and start a second cluster with it. Bring it up or, if it is gone for good, " +
			"take it out of the cluster file or name its successor with uuid or mac.")
	case !holdsData:
	case !n.configured() && !n.declared && !v.options.allows(AllowWipe, n.Name):
		return block(ReasonNeedsWipe, n.Name, "It has left the spec and does not answer, so the restore gives up on its machine.").
			fix("Make sure that it never boots with its old disk, and allow that.").unless(AllowWipe)
	case n.configured() && (!n.reboots() || !n.managed()):
		return block(ReasonUnsupportedChange, n.Name, "It holds etcd data, and Lemnos wipes only a machine that it fully manages.").
			fix("Empty its /var/lib/etcd yourself, and restart it.")
	case !v.options.allows(AllowWipe, n.Name):
		return block(ReasonNeedsWipe, n.Name, "It holds etcd data, which is copied and then wiped with its EPHEMERAL partition.").fix("Allow the wipe.").unless(AllowWipe)
	}
	if !n.declared {
		return nil
	}
	return v.tooOld(n)
}

// tooOld returns why a control plane could not serve the snapshot.
func (v *view) tooOld(n *node) *Blocker {
	versions := v.running(n)
	if n.waitsForConfig() {
		versions = v.starting(n)
	}
	has, _ := version.TalosRelease(versions.Talos)
	switch wrote, known := version.TalosRelease(v.source.Talos); {
	case known && has.Etcd.Compare(wrote.Etcd) < 0:
		return block(ReasonEtcdDowngrade, n.Name, "Its Talos %s has etcd %s, which cannot read a snapshot of etcd %s.", versions.Talos, has.Etcd.MinorString(), wrote.Etcd.MinorString()).
			fix("Give it Talos %s or later.", v.source.Talos.MinorString())
	case versions.APIServer.Minor < v.source.Kubernetes.Minor && !v.options.allows(AllowDowngrade, n.Name):
		return block(ReasonSpecBehind, n.Name, "It would run Kubernetes %s on the data of %s.", versions.APIServer, v.source.Kubernetes).
			fix("Set kubernetesVersion to %s, or allow the downgrade.", v.source.Kubernetes).unless(AllowDowngrade)
	case v.skews(machineconfig.APIServer, versions.APIServer):
		return block(ReasonVersionSkew, n.Name, "It would run Kubernetes %s, and some kubelet is newer.", versions.APIServer).
			fix("Set kubernetesVersion to what the workers run.")
	}
	return nil
}

// planReturn brings every other machine back: first the control planes that
// join by themselves, then the blank ones, then the workers.
func (b *builder) planReturn(first *node) {
	// The members that are seen now may be those of the cluster that is replaced.
	if seen := b.etcd; !b.recovered() {
		b.etcd = etcd{}
		defer func() { b.etcd = seen }()
	}

	var (
		j                      joins
		newcomers              []*node
		controlPlanes, workers []Step
	)
	for _, n := range b.chosen() {
		s := b.newStep(Rejoin, n)
		s.Locking = LockNever
		switch {
		case n.newcomer() && n == first:
			s, blocker := b.newcomer(n, Configure)
			if blocker == nil {
				b.planWait(&j, n, s)
			}
		case n.newcomer():
			newcomers = append(newcomers, n)
		case n.controlPlane():
			s.Reason = "It must vote in the new etcd cluster, and its Node be Ready."
			controlPlanes = append(controlPlanes, s)
		default:
			s.Reason, s.Cost = "Its kubelet restarts, since what it has seen of the cluster is now in the future.", CostRestart
			workers = append(workers, s)
		}
	}
	b.planNewcomers(&j, newcomers, true)

	b.addPhase(phase{"rejoin/" + ControlPlanePool, len(controlPlanes), controlPlanes})
	b.addPhase(append(j.phases(), phase{"rejoin", maxJoining, workers})...)
}

// planAfterRestore brings the bootstrap objects of the backup up to date, and
// reports the machines that have not come back.
func (b *builder) planAfterRestore() {
	r := &rollout{builder: b}
	r.planManifests()
	b.addPhase(r.phases...)
	b.blockAbsent()
}

// restoring returns the record of the restore that was asked for, at some stage.
func (v *view) restoring(stage journal.RestoreStage, node string) func(*journal.Journal) {
	r := v.journal.Restore
	if !v.resumes() {
		r = journal.Restore{Began: v.facts.Time.UTC().Truncate(time.Second), Backup: v.source.Name, Snapshot: v.source.SHA256, ClusterUID: v.source.ClusterUID}
		// Which of two restores came later must not depend on whose clock is right.
		if previous := v.journal.Restore.Began; !r.Began.After(previous) {
			r.Began = previous.Add(time.Second)
		}
		if old := v.source.Secrets; old != nil && old.BootstrapTokenID() != v.secrets.BootstrapTokenID() {
			r.OldToken = old.BootstrapTokenID()
		}
	}
	r.Stage, r.Node = stage, cmp.Or(node, r.Node)
	return func(j *journal.Journal) { j.Cluster, j.Formed, j.Restore = v.digest, true, r }
}
