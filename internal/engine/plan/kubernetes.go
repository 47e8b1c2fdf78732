package plan

import (
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// allComponents is the order of an upgrade: nothing may be newer than an API server.
var allComponents = []machineconfig.Component{
	machineconfig.APIServer, machineconfig.ControllerManager, machineconfig.Scheduler, machineconfig.Proxy, machineconfig.Kubelet,
}

func field(versions *render.Versions, c machineconfig.Component) *version.Version {
	return []*version.Version{&versions.APIServer, &versions.ControllerManager, &versions.Scheduler, &versions.Proxy, &versions.Kubelet}[slices.Index(allComponents, c)]
}

func componentVersion(versions render.Versions, c machineconfig.Component) version.Version {
	return *field(&versions, c)
}

func uniform(kubernetes version.Version) render.Versions {
	return render.Versions{APIServer: kubernetes, ControllerManager: kubernetes, Scheduler: kubernetes, Proxy: kubernetes, Kubelet: kubernetes}
}

func (t *track) movable() bool { return !t.stuck && !t.behind }

// movableVersions lists those of every component that this plan may move.
func (r *rollout) movableVersions() (running []version.Version) {
	for _, t := range r.tracks {
		for _, c := range t.components() {
			if t.movable() {
				running = append(running, componentVersion(t.versions, c))
			}
		}
	}
	// A provided control plane that is ahead stays there.
	if !r.api.IsZero() && r.api.Compare(r.cluster.Kubernetes) < 0 {
		running = append(running, r.api)
	}
	return running
}

// kubernetesRound plans the move to the next Kubernetes version, and reports
// whether it has planned one after which there may be more.
func (r *rollout) kubernetesRound() bool {
	running, target := r.movableVersions(), r.cluster.Kubernetes
	if !slices.ContainsFunc(running, func(v version.Version) bool { return v != target }) {
		return false
	}

	oldest, newest := slices.MinFunc(running, version.Version.Compare), slices.MaxFunc(running, version.Version.Compare)
	to, order := version.NextKubernetes(oldest, target), slices.Clone(allComponents)
	down := newest.Compare(target) > 0
	if down {
		if b := r.kubernetesBehind(newest); b != nil {
			r.block(b)
			return false
		}
		slices.Reverse(order)
	}
	moves := func(t *track, c machineconfig.Component) bool {
		has := componentVersion(t.versions, c)
		return slices.Contains(t.components(), c) && (has.Compare(to) < 0 && !down || has.Compare(to) > 0 && down)
	}
	if b := r.kubernetesBlocker(to, moves); b != nil {
		r.block(b)
		return false
	}

	name, first := "kubernetes-"+to.String(), len(r.phases)
	provider, b := r.providerSteps(to)
	if r.block(b); b != nil {
		return false
	}
	r.phases = append(r.phases, phase{name + "/" + ControlPlanePool, 1, provider})
	proxied := false
	for _, c := range order {
		var steps []Step
		for _, t := range r.tracks {
			if t.movable() && moves(t, c) {
				steps = append(steps, r.componentStep(t, c, to)...)
				proxied = proxied || c == machineconfig.Proxy && !t.config.Disabled(c)
			}
		}
		r.roll(name+"/"+string(c), steps)
	}
	if !slices.ContainsFunc(r.phases[first:], func(p phase) bool { return len(p.steps) > 0 }) {
		return false
	}

	r.phases = slices.Insert(r.phases, first, phase{name + "/images", 1, []Step{{
		ID: stepID(PullImages, to.String()), Action: PullImages, Cost: CostNone, Locking: LockAlways, Versions: uniform(to),
		Reason:  fmt.Sprintf("The images of Kubernetes %s are fetched before any node depends on them.", to),
		Skipped: r.options.skipped(""),
	}}})
	if proxied {
		r.phases = append(r.phases, phase{name + "/manifests", 1, r.proxyStep(to)})
	}
	// What must go up to the same version would repeat this round's names, so
	// it is left to the next plan.
	return !down
}

func (r *rollout) kubernetesBehind(newest version.Version) *Blocker {
	target := r.cluster.Kubernetes
	b := block(ReasonSpecBehind, "", "The cluster runs Kubernetes %s, ahead of the spec's %s. Nothing is downgraded.", newest, target)
	switch {
	case newest.Minor != target.Minor:
		return b.fix("Set kubernetesVersion to %s. Kubernetes cannot go back to an earlier minor.", newest)
	case !r.options.allows(AllowDowngrade, ""):
		return b.fix("Set kubernetesVersion to %s, or allow the downgrade.", newest).unless(AllowDowngrade)
	}
	return nil
}

// kubernetesBlocker returns why the cluster cannot move to a version. The
// control planes move together or not at all; a worker may be left behind for
// as long as its kubelet is supported.
func (r *rollout) kubernetesBlocker(to version.Version, moves func(*track, machineconfig.Component) bool) *Blocker {
	stays := func(name, why string) *Blocker {
		return block(ReasonVersionSkew, "", "Kubernetes cannot move to %s while %s %s.", to, name, why).
			fix("Clear what holds that node back, include it, or remove it.")
	}
	for _, t := range r.tracks {
		switch {
		case t.movable():
			if b := incompatible(t.node, t.at(to)); b != nil {
				return b
			}
			// Half an upgrade is no state to be left in by one sick control plane.
			if moves(t, machineconfig.APIServer) && !r.admit(r.newStep(UpgradeKubernetes, t.node), t) {
				return stays(t.Name, "is blocked")
			}
		case t.controlPlane() && (t.config == nil || moves(t, machineconfig.APIServer)):
			return stays(t.Name, "cannot be upgraded")
		case t.config != nil && t.versions.Kubelet.Compare(to) > 0 && to == r.cluster.Kubernetes:
			return stays(t.Name, "keeps a newer kubelet")
		}
	}

	if b := r.partialUpgrade(to); b != nil {
		return b
	}
	for _, node := range sortedNodes(r.facts.Kubernetes.Nodes) {
		if t := r.trackOf[node.Name]; t != nil && t.movable() {
			continue
		}
		if !node.Kubelet.IsZero() && node.Kubelet.Minor+version.KubeletSkew(to) < to.Minor {
			return stays(node.Name, "keeps the kubelet "+node.Kubelet.String())
		}
		if slices.ContainsFunc(node.StaticPods, olderAPIServer(to)) {
			return stays(node.Name, "runs an older API server")
		}
	}
	return r.removedAPIs(to, r.options.skipped(""))
}

// at returns a node's versions with Kubernetes at some version.
func (t *track) at(kubernetes version.Version) render.Versions {
	versions := uniform(kubernetes)
	versions.Talos = t.versions.Talos
	return versions
}

func olderAPIServer(than version.Version) func(facts.StaticPod) bool {
	return func(pod facts.StaticPod) bool {
		return pod.Name == string(machineconfig.APIServer) && machineconfig.ImageVersion(pod.Image).Compare(than) < 0
	}
}

// removedAPIs returns a blocker if clients still use an API that a version removes.
func (v *view) removedAPIs(to version.Version, skipped []string) *Blocker {
	var names []string
	for _, api := range v.facts.Kubernetes.RemovedAPIs {
		if api.In.Minor <= to.Minor {
			names = append(names, api.Name)
		}
	}
	if len(names) == 0 || slices.Contains(skipped, cluster.CheckRemovedAPIs) {
		return nil
	}
	return block(ReasonRemovedAPIs, "", "Kubernetes %s no longer serves %s, which clients have used since the API servers started.", to.MinorString(), list(names)).
		fix("Update those clients. The API servers remember until they restart, so then pass --skip %s.", cluster.CheckRemovedAPIs)
}

func componentID(s Step, c machineconfig.Component, to version.Version) string {
	return fmt.Sprintf("%s/%s/%s", s.ID, c, to)
}

func componentImage(config *machineconfig.Config, c machineconfig.Component) call.Image {
	return call.Image{Reference: config.Image(c), System: c == machineconfig.Kubelet}
}

func (r *rollout) componentStep(t *track, c machineconfig.Component, to version.Version) []Step {
	s := r.newStep(UpgradeKubernetes, t.node)
	s.ID, s.Component, s.Versions, s.Cost = componentID(s, c, to), c, t.versions, CostRestart
	s.Reason = fmt.Sprintf("Its %s goes from %s to %s.", c, componentVersion(t.versions, c), to)
	if c == machineconfig.Proxy {
		// Only the manifest that Talos renders changes.
		s.Cost = CostNone
	}
	*field(&s.Versions, c) = to

	config, b := r.render(t.node, s.Versions)
	if r.block(b); b != nil || !t.controlPlane() && !r.admit(s, t) {
		t.stuck = true
		return nil
	}
	s.From, s.To = t.config.Hash(), config.Hash()
	t.versions, t.config = s.Versions, config
	return []Step{s}
}

// skew returns why a kubelet must not be upgraded yet, whatever the plan's order.
func (v *view) skew(s Step, n *node) *Blocker {
	if s.Component != machineconfig.Kubelet {
		return nil
	}
	if v.joinable(s.Versions.Kubelet) != s.Versions.Kubelet {
		return block(ReasonVersionSkew, n.Name, "Its kubelet would be newer than the control plane's %s.", v.apiServer()).fix("Plan again.")
	}
	v.need(lookPeers)
	for _, peer := range v.where((*node).controlPlane) {
		if slices.ContainsFunc(peer.machine.StaticPods, olderAPIServer(s.Versions.Kubelet)) {
			return block(ReasonVersionSkew, n.Name, "Its kubelet would be newer than the API server on %s.", peer.Name).fix("Plan again.")
		}
	}
	return nil
}

// pullImages fetches a version's images onto every node that will need them,
// so that a wrong tag or a broken mirror shows before anything restarts.
func (v *view) pullImages(s Step) Move {
	to := s.Versions.APIServer
	if !v.facts.Kubernetes.Reachable {
		return wait(lacksKubernetes)
	}
	if b := v.removedAPIs(to, s.Skipped); b != nil {
		return stop(b)
	}
	if v.accepted(call.Pull{}) {
		return Move{Done: true, Text: fmt.Sprintf("the images of %s are on the nodes", to)}
	}

	var pulls call.Each
	for _, n := range v.where(func(n *node) bool {
		return n.declared && n.managed() && n.machine.Config != nil && n.stranger == nil && v.options.selects(n.Node)
	}) {
		versions := uniform(to)
		versions.Talos, versions.SchematicID = v.running(n).Talos, v.running(n).SchematicID
		config, b := v.render(n, versions)
		if b != nil {
			return stop(b)
		}
		pull := call.Pull{Target: call.To(n.machine)}
		for _, c := range n.components() {
			if c != machineconfig.Proxy && config.Image(c) != n.machine.Config.Image(c) {
				pull.Images = append(pull.Images, componentImage(config, c))
			}
		}
		if len(pull.Images) > 0 {
			pulls = append(pulls, pull)
		}
	}
	if len(pulls) == 0 {
		return Move{Done: true, Text: "no node needs an image"}
	}
	return Move{Call: pulls, Text: fmt.Sprintf("pulling the images of %s on %d nodes", to, len(pulls))}
}
