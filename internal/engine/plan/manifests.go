package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/manifest"
	"lemnos.dev/lemnos/internal/version"
)

// changedManifests returns the manifests that Talos has changed since they were
// last synced and whose objects exist. One that has not changed is left alone
// however its object has been edited, and Talos itself creates a missing object.
func (v *view) changedManifests() []manifest.Manifest {
	return slices.DeleteFunc(slices.Clone(v.facts.Manifests), func(m manifest.Manifest) bool { return m.Live == nil })
}

// planManifests syncs what has changed in manifests that are done changing.
// Otherwise the diff would not be the one that is applied, so it waits for the
// plan that follows this one.
func (r *rollout) planManifests() {
	if slices.ContainsFunc(r.tracks, func(t *track) bool {
		return t.controlPlane() && (!t.movable() || t.upgraded || t.config.Hash() != t.machine.Config.Hash())
	}) {
		return
	}

	if dropped := r.droppedManifests(); len(dropped) > 0 {
		r.note("", "Talos no longer has a manifest for %s. Nothing is pruned, so delete with kubectl what you do not want.", list(dropped))
	}
	s := Step{ID: string(SyncManifests), Action: SyncManifests, Cost: CostRestart, Locking: LockAlways}
	for _, m := range r.changedManifests() {
		diff := m.Diff()
		if owner := m.Owner(); owner != "" && len(diff) > 0 {
			r.note("", "The bootstrap manifest of %s has changed, but %s now manages that object, so it is left alone.", m.Key(), owner)
		} else if len(diff) > 0 {
			s.Objects, s.Diff = append(s.Objects, m.Key()), append(s.Diff, diff...)
		}
	}
	if len(s.Objects) > 0 {
		s.Reason = fmt.Sprintf("Talos has changed the manifest of %s, and does not update what it created.", list(s.Objects))
		r.phases = append(r.phases, phase{"manifests", 1, []Step{s}})
	}
}

// proxyStep plans the part of a Kubernetes upgrade that lies in a manifest.
func (r *rollout) proxyStep(to version.Version) []Step {
	s := Step{
		ID: stepID(SyncManifests, to.String()), Action: SyncManifests, Cost: CostRestart, Locking: LockAlways,
		Reason: fmt.Sprintf("kube-proxy goes to %s, unless Helm, Flux or another tool now manages it.", to),
	}
	for _, m := range r.facts.Manifests {
		if strings.HasPrefix(m.Want.GetName(), string(machineconfig.Proxy)) {
			s.Objects = append(s.Objects, m.Key())
		}
	}
	if len(s.Objects) == 0 {
		return nil
	}
	i := slices.IndexFunc(r.tracks, func(t *track) bool { return t.controlPlane() && t.movable() })
	s.Diff = []machineconfig.Change{{Op: machineconfig.Add, Path: "DaemonSet kube-system/kube-proxy: image", New: r.tracks[i].config.Image(machineconfig.Proxy)}}
	return []Step{s}
}

func (v *view) syncManifests(s Step) Move {
	if len(v.facts.Manifests) == 0 {
		return wait("the manifests and their objects to be readable")
	}

	var ours, stale []manifest.Manifest
	var left []string
	for _, m := range v.changedManifests() {
		switch owner := m.Owner(); {
		case !slices.Contains(s.Objects, m.Key()):
		case owner != "":
			left = append(left, fmt.Sprintf("%s is left to %s", m.Key(), owner))
		default:
			if ours = append(ours, m); len(m.Diff()) > 0 {
				stale = append(stale, m)
			}
		}
	}
	// The server may store a value in another spelling, which is no difference.
	if sync := (call.SyncManifests{Manifests: stale}); len(stale) > 0 && !v.accepted(sync) {
		return Move{Call: sync, Text: "updating " + keysOf(stale)}
	}

	// On a Node that is not Ready, no pod would ever become available.
	whole := !slices.ContainsFunc(sortedNodes(v.facts.Kubernetes.Nodes), func(n facts.Node) bool { return !n.Ready })
	if i := slices.IndexFunc(ours, func(m manifest.Manifest) bool { return !m.RolledOut() }); i >= 0 && whole {
		return wait("%s to roll out", ours[i].Key())
	}

	text := "nothing had changed"
	if len(ours) > 0 {
		text = "synced " + keysOf(ours)
	}
	return Move{Done: true, Text: strings.Join(append([]string{text}, left...), "; "), Record: noteManifests(ours)}
}

// adoptManifests records the manifests that need no sync: all of them when
// they are first seen, and later those that match their objects.
func (v *view) adoptManifests(j *journal.Journal) {
	for _, key := range v.droppedManifests() {
		delete(j.Manifests, key)
	}
	noteManifests(slices.DeleteFunc(slices.Clone(v.facts.Manifests), func(m manifest.Manifest) bool {
		return m.Live != nil && len(m.Diff()) > 0
	}))(j)
}

// droppedManifests returns the objects that Talos no longer has a manifest for.
func (v *view) droppedManifests() []string {
	if len(v.facts.Manifests) == 0 {
		return nil
	}
	dropped := maps.Clone(v.journal.Manifests)
	for _, m := range v.facts.Manifests {
		delete(dropped, m.Key())
	}
	return slices.Sorted(maps.Keys(dropped))
}

func noteManifests(manifests []manifest.Manifest) func(*journal.Journal) {
	return func(j *journal.Journal) {
		for _, m := range manifests {
			if j.Manifests == nil {
				j.Manifests = map[string]string{}
			}
			j.Manifests[m.Key()] = m.Hash()
		}
	}
}

func keysOf(manifests []manifest.Manifest) string {
	keys := make([]string, 0, len(manifests))
	for _, m := range manifests {
		keys = append(keys, m.Key())
	}
	return list(keys)
}

func sortedNodes(byName map[string]facts.Node) []facts.Node {
	return slices.SortedFunc(maps.Values(byName), func(a, b facts.Node) int { return strings.Compare(a.Name, b.Name) })
}
