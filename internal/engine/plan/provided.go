package plan

import (
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// NotOurs returns why a request cannot be carried out under a control plane that
// is hosted or external, or nil if it can.
func NotOurs(provider cluster.Provider, r Request) *Blocker {
	var why, fix string
	switch {
	case provider == "":
		return nil
	case slices.Contains([]Action{Backup, Salvage, Defragment, Restore}, r.Action):
		why, fix = "Lemnos has no way to its etcd", "Use the tools of whoever runs that."
	case r.Action == Reset:
		why, fix = "Lemnos cannot destroy it", "To wipe the workers, take their pools out of the spec."
	case r.Action == Rotate && r.Key == secrets.TalosCA:
		why, fix = "workers learn whom to trust from a signer, which cannot be taken through a rotation's stages", "Only the tokens can be rotated."
	case r.Action == Rotate && r.Key != secrets.Tokens:
		why, fix = "Lemnos does not hold its keys", "Only the tokens can be rotated."
	default:
		return nil
	}
	return block(ReasonNoControlPlane, "", "The control plane is %s, so %s.", provider, why).fix("%s", fix)
}

// ownsControlPlanes keeps a spec with a provided control plane from removing the Talos ones of a cluster.
func (v *view) ownsControlPlanes() *Blocker {
	if !v.cluster.IsProvided() || !slices.ContainsFunc(v.nodes, func(n *node) bool { return n.controlPlane() || n.machine.ControlPlane }) {
		return nil
	}
	return block(ReasonRoleChange, "", "The spec says that the control plane is %s, but the cluster has control planes that run Talos.", v.cluster.Provider).
		fix("Declare those under controlPlane. A cluster cannot move to another control plane.")
}

// apiServer returns the version of a provided control plane, or zero.
func (v *view) apiServer() version.Version { return v.facts.Kubernetes.APIServer }

// joinable returns the newest Kubernetes that a new worker may run.
func (v *view) joinable(wanted version.Version) version.Version {
	if api := v.apiServer(); !api.IsZero() && api.Compare(wanted) < 0 {
		return api
	}
	return wanted
}

// outrun returns a blocker if a provided control plane is too new for the spec's kubelets.
func (v *view) outrun() *Blocker {
	if api, spec := v.apiServer(), v.cluster.Kubernetes; !api.IsZero() && spec.Minor+version.KubeletSkew(api) < api.Minor {
		return block(ReasonVersionSkew, "", "The control plane runs Kubernetes %s, which does not support kubelets of %s.", api, spec).fix("Raise kubernetesVersion.")
	}
	return nil
}

// partialUpgrade keeps a run for some workers from moving the control plane of them all.
func (r *rollout) partialUpgrade(to version.Version) *Blocker {
	if r.cluster.Provider != cluster.Hosted || r.api.Compare(to) >= 0 || r.options.selects(cluster.Node{Role: cluster.ControlPlane}) {
		return nil
	}
	return block(ReasonVersionSkew, "", "Kubernetes cannot move to %s while the control plane is left out.", to).fix("Upgrade the whole cluster.")
}

// providerSteps returns what takes a provided control plane to a version, ahead of the kubelets.
func (r *rollout) providerSteps(to version.Version) ([]Step, *Blocker) {
	switch {
	case r.api.IsZero() || r.api.Compare(to) >= 0:
		return nil, nil
	case r.cluster.Provider == cluster.External:
		return nil, block(ReasonVersionSkew, "", "The control plane runs Kubernetes %s, and no kubelet may be newer than that.", r.api).
			fix("Upgrade the control plane to %s first, or lower kubernetesVersion.", to)
	}
	s := clusterStep(UpgradeControlPlane, fmt.Sprintf("The hosted control plane goes from %s to %s.", r.api, to))
	s.ID, s.Cost, s.Versions, s.Skipped = ControlPlaneStepID(to), CostRestart, uniform(to), r.options.skipped("")
	s.warn("Kamaji cannot take it back to an earlier version.")
	r.api = to
	return []Step{s}, nil
}

// ControlPlaneStepID is that of the step which takes a hosted control plane to a version.
func ControlPlaneStepID(to version.Version) string { return stepID(UpgradeControlPlane, to.String()) }

func (v *view) upgradeControlPlane(s Step) Move {
	to := s.Versions.APIServer
	switch ask := (call.AskForVersion{Version: to}); {
	case !v.facts.Kubernetes.Reachable:
		return wait(lacksKubernetes)
	case v.apiServer().Compare(to) >= 0:
		return Move{Done: true, Text: fmt.Sprintf("the control plane runs %s", v.apiServer())}
	case v.accepted(ask):
		return wait("Kamaji to upgrade the control plane")
	case v.removedAPIs(to, s.Skipped) != nil:
		return stop(v.removedAPIs(to, s.Skipped))
	default:
		return Move{Call: ask, Text: "asking for " + to.String()}
	}
}
