package plan

import (
	"cmp"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// rollout plans the changes to nodes that stay: configs, then versions.
type rollout struct {
	*builder

	tracks []*track
	// trackOf finds a track by the name of its Node.
	trackOf map[string]*track
	phases  []phase
	// settled is set while no step of the plan changes etcd's members, so that
	// today's quorum says something about a step's.
	settled bool
	// api is the version of a provided control plane after the steps planned so far.
	api version.Version
}

// track is one node as it will be after the steps planned so far.
type track struct {
	*node

	versions render.Versions
	config   *machineconfig.Config
	// stuck is set for a node that gets no more steps in this plan.
	stuck bool
	// carried is a change of config that the node's next upgrade takes along,
	// so that one reboot serves both.
	carried *Step
	// behind is set while the node's Talos is too old for its config, which
	// then waits for a later plan.
	behind bool
	// broken is set while the repair of a Kubernetes component is blocked, so
	// that there is no point in waiting for it.
	broken bool
	// upgraded is set once the plan has changed the node's Talos.
	upgraded bool
}

// phase is a group with its steps.
type phase struct {
	name  string
	limit int
	steps []Step
}

// reboots reports whether Lemnos may reboot, upgrade and wipe a node.
func (n *node) reboots() bool { return n.Manage != v1alpha1.ManageConfig && !n.container() }

func (r *rollout) planConfigs(newcomers []Step) {
	var repairs, steps []Step
	for _, n := range r.where(func(n *node) bool { return n.declared }) {
		t := &track{node: n, versions: r.running(n), config: n.machine.Config, stuck: true}

		if i := slices.IndexFunc(newcomers, func(s Step) bool { return s.Node == n.Name }); i >= 0 {
			t.versions, t.upgraded = newcomers[i].Versions, newcomers[i].Disk != nil
			t.config, _ = r.render(n, t.versions)
			t.stuck = t.config == nil || n.machine.System.Talos.IsZero() && !t.upgraded
		} else if !r.joined(n) {
			continue
		} else if n.managed() && r.options.selects(n.Node) {
			if repair, needed := r.repairStep(t); needed {
				repairs = append(repairs, repair...)
			} else if s, ok := r.configStep(t); ok {
				steps = append(steps, s)
			}
		}
		r.tracks, r.trackOf[n.nodeName()] = append(r.tracks, t), t
	}
	r.roll("repair", repairs)
	r.roll("config", steps)
}

// configStep plans a node's change of config at the versions that it runs.
func (r *rollout) configStep(t *track) (Step, bool) {
	if absent := t.absence(); absent != nil {
		r.block(absent)
		return Step{}, false
	}
	if t.record.Pending.Leaving {
		r.block(block(ReasonNeedsWipe, t.Name, "An earlier run began to remove it, and went too far to turn back.").
			fix("Finish that and have it join again, with `lemnos node replace %[1]s --allow wipe=%[1]s`.", t.Name))
		return Step{}, false
	}
	if b := r.versionDrift(t.node); b != nil {
		r.block(b)
		return Step{}, false
	}
	s, b := r.change(r.newStep(UpdateConfig, t.node), t.node, t.versions)
	if b != nil && b.Reason == ReasonConfigTooNew && r.outgrows(t) {
		t.stuck, t.behind = false, true
		r.note(t.Name, "Its config needs a later Talos, so that change is planned once the node is upgraded.")
		return s, false
	}
	if b != nil || !r.HasSecrets() {
		r.block(b)
		t.stuck = b != nil
		return s, false
	}

	t.stuck = false
	if s.Reason == "" {
		return s, false
	}
	desired, _ := r.render(t.node, t.versions)
	if b := r.installerSwap(t, desired); b != nil {
		r.block(b)
		t.stuck = true
		return s, false
	}
	if s.Cost == CostReboot && !t.reboots() {
		t.stuck = true
		return r.stageStep(s, t)
	}
	if r.carries(t, s, desired) {
		t.carried = &s
		return s, false
	}

	if slices.Contains(r.options.Nodes, t.Name) && t.controlPlane() {
		s.Locking = LockIfReachable
	}
	if !r.admit(s, t) {
		return s, false
	}
	t.config = desired
	return s, true
}

// installerSwap returns a blocker if a node's config is to name another custom
// installer that may lack its extensions. Afterwards nothing would show that.
func (r *rollout) installerSwap(t *track, desired *machineconfig.Config) *Blocker {
	if t.versions.SchematicID != "" || !t.reboots() || repository(desired) == repository(t.config) {
		return nil
	}
	_, loss := r.extensionLoss(t, t.versions)
	return loss
}

// carries reports whether a change of config is left to the node's next
// upgrade: one that needs a reboot, or only replaces what is staged.
func (r *rollout) carries(t *track, s Step, desired *machineconfig.Config) bool {
	if _, upgrades := r.nextTalos(t); !upgrades {
		return false
	}
	return s.From == s.To && !s.Try || s.Cost == CostReboot && !s.Rename && !machineconfig.ImpactOf(t.config, desired).Installer
}

// outgrows reports whether an upgrade will let a node read its config.
func (r *rollout) outgrows(t *track) bool {
	desired, _ := r.render(t.node, t.versions)
	_, upgrades := r.nextTalos(t)
	return upgrades && tooNew(t.node, desired, t.Talos) == nil
}

// stageStep plans a change that needs a reboot for a node that Lemnos does not reboot.
func (r *rollout) stageStep(s Step, t *track) (Step, bool) {
	if t.stored() == s.To {
		r.block(block(ReasonRebootPending, t.Name, "Its new config is staged, and Lemnos does not reboot a container or a node with `manage: config`.").
			fix("Drain it with `lemnos node drain %s`, and restart it yourself.", t.Name).showing(s.Diff))
		return s, false
	}
	s.ID, s.Action, s.Cost = stepID(StageConfig, t.Name), StageConfig, CostNone
	s.Reason += " It is staged, and the restart is left to you."
	return s, true
}

// admit reports whether a step passes its gates as things are, and otherwise
// blocks the node. One that is under way has passed them already.
func (r *rollout) admit(s Step, t *track) bool {
	if !r.joined(t.node) || t.record.Pending.Open() || t.controlPlane() && !r.settled {
		return true
	}
	b := r.obstacle(s, t.node)
	// An outage is reported once, for the whole cluster.
	if b != nil && b.Reason != ReasonNoQuorum {
		r.block(b)
	}
	t.stuck = b != nil
	return b == nil
}

// roll orders one kind of step: control planes one by one, then a canary from
// each pool, then each pool at its own pace.
func (r *rollout) roll(name string, steps []Step) {
	var controlPlanes, canaries []Step
	rest := map[string][]Step{}
	for _, s := range steps {
		n := r.node(s.Node)
		s = r.brief(s, n)
		if _, seen := rest[n.Pool]; n.controlPlane() {
			controlPlanes = append(controlPlanes, s)
		} else if seen {
			rest[n.Pool] = append(rest[n.Pool], s)
		} else {
			s.PowerCycle = s.Action == UpgradeTalos
			canaries, rest[n.Pool] = append(canaries, s), nil
		}
	}

	slices.SortStableFunc(controlPlanes, func(a, b Step) int { return cmp.Compare(r.turn(a), r.turn(b)) })
	if len(controlPlanes) > 0 {
		controlPlanes[0].PowerCycle = controlPlanes[0].Action == UpgradeTalos
	}
	r.phases = append(r.phases, phase{name + "/" + ControlPlanePool, 1, controlPlanes}, phase{name + "/canaries", 1, canaries})
	for _, canary := range canaries {
		pool := r.node(canary.Node).Pool
		r.phases = append(r.phases, phase{name + "/pool/" + pool, r.atOnce(pool), rest[pool]})
	}
}

// turn puts a control plane that does not vote first, since the others cannot
// go down before it is back, and the leader last.
func (v *view) turn(s Step) int {
	switch n := v.node(s.Node); {
	case !s.downs():
		return 1
	case v.leads(n):
		return 2
	case v.joined(n) && !v.etcd.votes(n):
		return 0
	}
	return 1
}

// atOnce returns how many workers of a pool are worked on at once. Those that
// are down already count against it, but never bring it to a stop.
func (v *view) atOnce(pool string) int {
	members := v.where(func(n *node) bool { return n.declared && n.Pool == pool })
	down := 0
	for _, n := range members {
		if v.joined(n) && !n.record.Pending.Open() && !v.up(v.facts.Kubernetes.Nodes[n.nodeName()]) {
			down++
		}
	}
	return max(v.cluster.RolloutOf(pool).AtOnce(len(members))-down, 1)
}
