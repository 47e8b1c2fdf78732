package plan

import (
	"cmp"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
)

// broken returns the Kubernetes component whose upgrade has left a node unwell.
// While no API server answers, a control plane can also be named for its own.
func (r *rollout) broken(t *track) machineconfig.Component {
	outage := r.outage()
	if t.config == nil || t.absence() != nil || t.record.Pending.Leaving || !r.HasSecrets() || outage != nil && outage.Reason != ReasonKubernetesUnavailable {
		return ""
	}
	c := machineconfig.Component(t.record.Pending.Moved.Component)
	switch lack := cmp.Or(r.lacks(t.node), r.versionLacks(t.node)); {
	case c != "" && lack != "" && (lack != lacksKubernetes || c == machineconfig.APIServer):
		return c
	case outage != nil && t.controlPlane() && slices.Contains(r.options.Nodes, t.Name):
		return machineconfig.APIServer
	}
	return ""
}

// remedy returns the version to give a broken component out of its turn, or
// the one that it has. That is the spec's, if it is another patch release.
// Where that would put a kubelet ahead of an API server, the component goes back
// to what worked, and reaches the spec's version in its turn.
func (r *rollout) remedy(t *track, c machineconfig.Component) version.Version {
	has, target, before := componentVersion(t.versions, c), r.cluster.Kubernetes, t.record.Pending.Moved.From
	// A kubelet that never reported its new minor has not run it.
	neverRan := c == machineconfig.Kubelet && r.facts.Kubernetes.Nodes[t.nodeName()].Kubelet == before
	switch {
	case has == target || has.Minor != target.Minor:
	case !r.skews(c, target):
		return target
	case !before.IsZero() && (before.Minor == has.Minor || neverRan) && !r.skews(c, before):
		return before
	}
	return has
}

// skews reports whether a component at some version would leave a kubelet newer
// than an API server.
func (v *view) skews(c machineconfig.Component, to version.Version) bool {
	return slices.ContainsFunc(v.nodes, func(n *node) bool {
		config := n.machine.Config
		return config != nil && (c == machineconfig.APIServer && config.Version(machineconfig.Kubelet).Compare(to) > 0 ||
			c == machineconfig.Kubelet && n.controlPlane() && config.Version(machineconfig.APIServer).Compare(to) < 0)
	})
}

// repairStep plans to give a broken component another patch release, before
// all else. It takes any change of config along, since a step for that alone
// would wait for the component for ever. It returns false if there is no such
// repair, and no step if the repair is blocked.
func (r *rollout) repairStep(t *track) ([]Step, bool) {
	c := r.broken(t)
	if c == "" {
		return nil, false
	}
	has, to, versions := componentVersion(t.versions, c), r.remedy(t, c), t.versions
	if to == has {
		return nil, false
	}
	*field(&versions, c) = to

	edit, _ := r.change(Step{}, t.node, t.versions)
	s, b := r.change(r.newStep(UpgradeKubernetes, t.node), t.node, versions)
	s.ID, s.Component, s.Repair, s.Locking = componentID(s, c, to), c, true, LockIfReachable
	s.Reason = fmt.Sprintf("Its %s does not work, and goes from %s to %s.", c, has, to)
	if s.Edits = edit.Edits; s.Edits {
		s.Reason += " " + edit.Reason
	}
	config, _ := r.render(t.node, versions)
	if b == nil {
		b = cmp.Or(r.installerSwap(t, config), r.repairBlocker(s, t, has))
	}
	if b != nil {
		r.block(b)
		t.broken = true
		return nil, true
	}
	t.versions, t.config, t.stuck = versions, config, false
	return []Step{s}, true
}

func (r *rollout) repairBlocker(s Step, t *track, has version.Version) *Blocker {
	target, to := r.cluster.Kubernetes, componentVersion(s.Versions, s.Component)
	const apart = "Change kubernetesVersion alone first, and make the other changes once the node works"
	switch {
	case has.Compare(target) > 0 && r.kubernetesBehind(has) != nil:
		return r.kubernetesBehind(has)
	case has.Compare(to) > 0 && !r.options.allows(AllowDowngrade, t.Name):
		return block(ReasonHeld, t.Name, "Its %s %s does not work, and cannot go to %s ahead of the API servers. It must first go back to %s.", s.Component, has, target, to).
			fix("Repair the node, or allow the downgrade.").unless(AllowDowngrade)
	case s.Cost == CostReboot && !t.reboots():
		return block(ReasonUnsupportedChange, t.Name, "The repair of its %s comes with a change that needs a reboot, which Lemnos does not make on this node.", s.Component).
			fix(apart + ".")
	case r.brief(s, t.node).Drain && !r.facts.Kubernetes.Reachable:
		return block(ReasonKubernetesUnavailable, t.Name, "The repair of its %s comes with a change that needs a drain, and the Kubernetes API does not answer.", s.Component).
			fix(apart+", or pass --skip drain=%s.", t.Name)
	}
	return nil
}
