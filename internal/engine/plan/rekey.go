package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/secrets"
)

// rotating returns the record of a change to the rotation that was asked for.
func (v *view) rotating(change func(*journal.Rotation)) func(*journal.Journal) {
	r := v.rotation
	return func(j *journal.Journal) {
		if j.Rotation.ID != r.id {
			j.Rotation = journal.Rotation{ID: r.id, Key: string(r.Key)}
		}
		change(&j.Rotation)
	}
}

// storeKeys makes one write to the front end's secrets.
func (v *view) storeKeys(c call.StoreKeys, doing, done string) Move {
	if v.lacksRotation() && !v.options.allows(AllowRetry, "") {
		return stop(v.unrotated())
	}
	if !v.accepted(c) {
		return Move{Call: c, Text: doing}
	}
	return Move{Done: true, Text: done, Record: v.rotating(func(*journal.Rotation) {})}
}

// rekey takes a node through one stage, as any other change of config. What it
// is to run is known only once it answers, since that is an edit of what it has.
func (v *view) rekey(s Step, n *node) Move {
	p, live := n.record.Pending, n.machine.Config
	switch {
	case n.waitsForConfig():
		return Move{Done: true, Text: "is in maintenance mode, and holds no keys"}
	case s.Stage == StagePrepare && v.prepared(n):
		return Move{Done: true, Text: "has the new tokens", Record: edit(n, func(record *journal.Machine) { record.Pending = journal.Pending{} })}
	case !n.configured() && (p.Step != s.ID || p.Boot.ID == ""):
		return v.endure(v.awaited(n), 0)
	case live == nil:
		s.To = p.Config
		return v.converge(s, n)
	case n.record.Applied != "" && v.drift(n, nil) != nil && !v.options.allows(AllowOverwriteDrift, n.Name):
		return stop(v.drift(n, nil).fix("Undo that, or allow the next apply to overwrite it."))
	}

	target := v.rotation.after(s.Stage)
	if s.Stage == StagePrepare {
		s.Action, target = StageConfig, v.rotation.after(StageCutover)
	}
	// A journal that is behind must not take a node back.
	keys := v.rotation.courseOf(n)
	desired, err := keys[max(target, keys.reached(live))].Into(live)
	if err != nil {
		return stop(block(ReasonInvalidConfig, n.Name, "Its keys cannot be replaced: %v.", err).fix("Have `lemnos apply` write its config afresh."))
	}
	n.rekeyed, s.From, s.To = desired, live.Hash(), desired.Hash()

	move := v.converge(s, n)
	if move.Call == nil || move.Record == nil {
		return move
	}
	if s.Stage == StagePrepare {
		move = move.also(edit(n, func(record *journal.Machine) { record.Prepared = v.rotation.id }))
	}
	return move.also(v.rotating(func(*journal.Rotation) {}))
}

// awaited is what a rotation waits for while a node does not answer.
func (v *view) awaited(n *node) *Blocker {
	b := n.absence()
	b.Detail += " The rotation cannot go on without it, or it would be locked out."
	return b.fix("Bring it back. If it is gone for good, remove it with `lemnos apply`, or pass --skip %s=%s.", cluster.CheckEveryNode, n.Name)
}

// prepared reports whether a silent worker has the new tokens. If it has booted
// with them, it runs its kubelet but opens no port until a control plane has them too.
func (v *view) prepared(n *node) bool {
	node, p := v.facts.Kubernetes.Nodes[n.nodeName()], n.record.Pending
	return !n.configured() && v.holdsNewTokens(n) && (!p.Open() || node.Ready && v.elapsed("shut") > returnPatience)
}

// holdsNewTokens reports whether a rotation has saved them for a worker's next boot.
func (v *view) holdsNewTokens(n *node) bool {
	return n.record.Staged != "" && v.journal.Rotation.Open() && n.record.Prepared == v.journal.Rotation.ID
}

// probe says what shows that a node is through a stage.
func (p *Planner) probe(s Step, n cluster.Node) *facts.Probe {
	probe := &facts.Probe{Address: n.Address}
	switch key := p.rotation.Key; key {
	case secrets.TalosCA:
		probe.Talos = true
	case secrets.KubernetesCA, secrets.ServiceAccount:
		if probe.APIServer = n.Role == cluster.ControlPlane; key == secrets.KubernetesCA && !s.skips(cluster.CheckNodeReady) {
			probe.Kubelet = s.NodeName
		}
	default:
		return nil
	}
	return probe
}

// prove holds a node until new connections show the stage to be in effect.
func (v *view) prove(s Step, n *node) (Move, bool) {
	if s.Stage == "" || v.probe(s, n.Node) == nil {
		return pass()
	}
	v.need(lookProof)
	lack, proof := "", v.facts.Proof
	switch key := v.rotation.Key; {
	case key == secrets.TalosCA:
		lack = trustLacks(proof.Talos, s.Stage, "Its Talos API")
	case key == secrets.ServiceAccount && !slices.Equal(proof.SigningKeys, []string{v.rotation.To.SigningKeyID()}):
		lack = "Its API server does not check tokens with the new key alone" + because(proof.APIServer.Problem)
	case key == secrets.KubernetesCA && n.controlPlane():
		lack = trustLacks(proof.APIServer, s.Stage, "Its API server")
	}
	fix := "Read its logs with talosctl, and run this again; both keys are kept until then."
	if lack == "" && proof.Kubelet != "" {
		lack = "The API server cannot call its kubelet, so `kubectl logs` and `exec` fail there" + because(proof.Kubelet)
		fix += fmt.Sprintf(" If that never worked, pass --skip %s=%s.", cluster.CheckNodeReady, n.Name)
	}
	if lack == "" {
		return pass()
	}
	return v.endure(block(ReasonRotationUnproven, n.Name, "%s.", lack).fix("%s", fix), etcdPatience), false
}

func trustLacks(t facts.Trust, stage Stage, api string) string {
	switch {
	case !t.AcceptsNew:
		return api + " does not accept credentials from the new CA" + because(t.Problem)
	case stage != StageTrust && !t.ServesNew:
		return api + " still has a certificate from the old CA"
	case stage == StageDrop && t.AcceptsOld:
		return api + " still accepts credentials from the old CA"
	}
	return ""
}

// endStage records a stage once one look shows every node to be through it.
func (v *view) endStage(s Step) Move {
	r, k := v.rotation, v.facts.Kubernetes
	done := r.after(s.Stage)
	for _, n := range v.rotated() {
		changed := r.keys[done] != r.keys[done-1] && (n.controlPlane() || r.Key != secrets.ServiceAccount)
		switch {
		case !changed:
		case n.machine.Config == nil:
			return v.endure(v.awaited(n), 0)
		case r.courseOf(n).reached(n.machine.Config) < done:
			return stop(stale(Step{Node: n.Name}, "it has gone back to other keys"))
		}
	}

	// Pods that start from now on must get what works afterwards.
	cutover := done < len(r.stages) && r.stages[done] == StageDaemons
	if cutover && !k.Reachable {
		return wait(lacksKubernetes)
	}
	if cutover && k.RootCA != "" && !strings.Contains(k.RootCA, strings.TrimSpace(string(r.To.KubernetesCA()))) {
		return wait("Kubernetes to hand the new CA to pods")
	}
	// A pod's age is known only to the second, so the line is drawn in the middle
	// of a pause: old pods are before it, and their replacements after.
	if cutover && v.elapsed("cutover") < lag {
		return rest(lag-v.elapsed("cutover"), "the last tokens from the old key to be handed out")
	}
	return Move{Done: true, Text: "every node is through it", Record: v.rotating(func(recorded *journal.Rotation) {
		if recorded.Stage, recorded.Done = string(s.Stage), done == len(r.stages); cutover {
			recorded.Cutover = k.Time.Add(-2 * time.Second)
		}
	})}
}

// restartPods evicts the pods of one Node that began before the cutover.
func (v *view) restartPods(s Step, n *node) Move {
	k := v.facts.Kubernetes
	node, exists := k.Nodes[s.NodeName]
	switch {
	case !k.Reachable:
		return wait(lacksKubernetes)
	case !exists || s.skips(cluster.CheckDrain):
		return Move{Done: true, Text: "its pods are left as they are"}
	}

	old, leaving, starting, bare := v.sortClients(s.Stage)
	const fix = "Let the workload restart, and run this again. To restart this node's pods yourself, pass --skip drain=%s."
	switch patience := v.cluster.RolloutOf(n.Pool).DrainTimeout; {
	case len(old) > 0:
		move := v.endure(block(ReasonDrainBlocked, n.Name, "%s", v.unevicted(node.Name, old)).fix(fix, n.Name), patience)
		if move.Blocker == nil {
			move.Call = call.Evict{Pods: old}
		}
		if v.elapsed("evict") < lag {
			move.Text = "evicting its pods"
		}
		return move
	case len(leaving) > 0 && !node.Silent:
		return v.endure(block(ReasonDrainBlocked, n.Name, "Pod %s%s is still terminating.", leaving[0], andMore(len(leaving))).fix(fix, n.Name), patience)
	case v.accepted(call.Evict{}) && v.elapsed("replace") < time.Second:
		return wait("their replacements")
	// A pod may fail to start for reasons of its own.
	case len(starting) > 0 && !node.Silent && v.elapsed("starting") < time.Minute:
		return wait("pod %s%s to be ready", starting[0], andMore(len(starting)))
	case len(bare) > 0:
		return Move{Done: true, Text: fmt.Sprintf("pod %s%s has no controller to replace it, so restart it yourself", bare[0], andMore(len(bare)))}
	}
	return Move{Done: true, Text: "no pod from before is left"}
}

// sortClients parts the pods of a stage into those to evict, those on their way
// out and in, and those that nothing would replace.
func (v *view) sortClients(stage Stage) (old, leaving, starting, bare []facts.Pod) {
	for _, c := range v.facts.Kubernetes.Clients {
		switch {
		case (c.Controller == "DaemonSet") != (stage == StageDaemons):
		case c.Created.After(v.journal.Rotation.Cutover) && !c.Ready:
			starting = append(starting, c.Pod)
		case c.Created.After(v.journal.Rotation.Cutover):
		case c.Terminating:
			leaving = append(leaving, c.Pod)
		case c.Controller == "":
			bare = append(bare, c.Pod)
		default:
			old = append(old, c.Pod)
		}
	}
	return old, leaving, starting, bare
}

// revokeToken deletes the old bootstrap token, once the new one can take its place.
func (v *view) revokeToken() Move {
	k, old := v.facts.Kubernetes, v.rotation.From.BootstrapTokenID()
	switch {
	case !k.Reachable:
		return wait(lacksKubernetes)
	case !slices.Contains(k.Tokens, v.rotation.To.BootstrapTokenID()):
		return wait("the new bootstrap token to be created")
	case slices.Contains(k.Tokens, old):
		return Move{Call: call.DeleteToken{ID: old}, Text: "deleting the old bootstrap token"}
	}
	return Move{Done: true, Text: "the old bootstrap token is gone", Record: func(j *journal.Journal) {
		maps.DeleteFunc(j.Manifests, func(key, _ string) bool { return strings.HasSuffix(key, "-"+old) })
	}}
}
