package adopt

import (
	"fmt"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const (
	workerPool = "general"
	// maxInline is the most lines that a node's patch has in the cluster file.
	maxInline = 12
)

// layer is the cluster, a role or a node.
type layer struct {
	settings *v1alpha1.MachineSettings
	// late edits apply after those of the nodes.
	edits, late []*edit
	// file is the start of the names of its patch files.
	file   string
	isNode bool
}

// arrange puts the nodes into a draft, with what they share in the outer layers.
func arrange(draft *scaffold.Draft, fits []*fit, encrypted bool) error {
	spec := &draft.Cluster.Spec
	pool := v1alpha1.Pool{Name: workerPool}
	all := &layer{settings: &spec.MachineSettings, file: "all"}
	controlPlane := &layer{settings: &spec.ControlPlane.MachineSettings, file: "controlplane"}
	workers := &layer{settings: &pool.MachineSettings, file: "workers"}

	var nodes []*layer
	split := 0
	for _, f := range fits {
		nodes = append(nodes, &layer{settings: &f.MachineSettings, edits: f.edits, file: "nodes/" + f.Name, isNode: true})
		if f.controlPlane {
			split++
		}
	}
	controlPlane.gather(nodes[:split])
	roles := []*v1alpha1.MachineSettings{controlPlane.settings}
	if split < len(nodes) {
		workers.gather(nodes[split:])
		// Without workers, nothing shows which patches would suit one.
		all.edits = takeShared([]*layer{controlPlane, workers})
		roles = append(roles, workers.settings)
	}
	liftSettings(all.settings, roles)

	for _, l := range append([]*layer{all, controlPlane, workers}, nodes...) {
		if err := l.writePatches(draft, encrypted); err != nil {
			return err
		}
	}
	for _, f := range fits {
		if f.controlPlane {
			spec.ControlPlane.Nodes = append(spec.ControlPlane.Nodes, f.Node)
		} else {
			pool.Nodes = append(pool.Nodes, f.Node)
		}
	}
	if len(pool.Nodes) > 0 {
		spec.Workers = []v1alpha1.Pool{pool}
	}
	return nil
}

// gather takes from a role's nodes what they all have.
func (l *layer) gather(nodes []*layer) {
	var settings []*v1alpha1.MachineSettings
	for _, n := range nodes {
		settings = append(settings, n.settings)
	}
	liftSettings(l.settings, settings)
	if l.edits = takeShared(nodes); len(nodes) > 1 {
		l.late = takeLastDocuments(nodes)
	}
}

// takeShared removes and returns the edits that all the layers have. Outer
// patches apply first, so of a series that can only be how it begins.
func takeShared(layers []*layer) (shared []*edit) {
	for _, e := range slices.Clone(layers[0].edits) {
		if len(layers) == 1 && e.personal() {
			continue
		}
		takes := func(other *edit) bool { return other.id == e.id }
		if series := e.series(); series != "" {
			takes = func(other *edit) bool { return other.series() == series }
		}
		lacks := func(l *layer) bool {
			i := slices.IndexFunc(l.edits, takes)
			return i < 0 || l.edits[i].id != e.id
		}
		if slices.ContainsFunc(layers, lacks) {
			continue
		}
		for _, l := range layers {
			i := slices.IndexFunc(l.edits, takes)
			l.edits = slices.Delete(l.edits, i, i+1)
		}
		shared = append(shared, e)
	}
	return shared
}

// takeLastDocuments removes and returns the documents that all the layers end with.
func takeLastDocuments(layers []*layer) (shared []*edit) {
	last := func(l *layer) *edit {
		if n := len(l.edits); n > 0 && l.edits[n-1].op == addDocument {
			return l.edits[n-1]
		}
		return nil
	}
	for {
		e := last(layers[0])
		if slices.ContainsFunc(layers, func(l *layer) bool { return last(l) == nil || last(l).id != e.id }) {
			return shared
		}
		for _, l := range layers {
			l.edits = l.edits[:len(l.edits)-1]
		}
		shared = slices.Insert(shared, 0, e)
	}
}

// personalKinds name a machine or give it addresses.
var personalKinds = []string{"HostnameConfig", "LinkConfig", "LinkAliasConfig", "BondConfig", "BridgeConfig", "VLANConfig", "DummyLinkConfig", "WireguardConfig"}

// personal reports whether an edit would not suit a second machine.
func (e *edit) personal() bool {
	if e.path == nil {
		return e.op != deleteDocument && slices.Contains(personalKinds, yamldoc.Text(e.value, "kind"))
	}
	return e.dotted() == interfacesPath || e.dotted() == "machine.network.hostname"
}

// writePatches gives a layer its patches, and the draft their files.
func (l *layer) writePatches(draft *scaffold.Draft, encrypted bool) error {
	counts := map[string]int{}
	for i, edits := range [][]*edit{l.edits, l.late} {
		patches, err := patchesOf(edits)
		if err != nil {
			return err
		}
		for _, p := range patches {
			patch, suffix := v1alpha1.Patch{Late: i == 1}, ".yaml"
			switch {
			case p.secret && encrypted:
				suffix = ".sops.yaml"
			case p.secret:
				suffix = ".secret.yaml"
			case l.isNode && strings.Count(p.text, "\n") <= maxInline:
				l.settings.Patches = append(l.settings.Patches, v1alpha1.Patch{Inline: p.text})
				continue
			}
			// No node's name has an underscore.
			if counts[suffix]++; counts[suffix] > 1 {
				suffix = fmt.Sprintf("_%d%s", counts[suffix], suffix)
			}
			patch.File = "patches/" + l.file + suffix
			l.settings.Patches = append(l.settings.Patches, patch)
			draft.Files = append(draft.Files, scaffold.File{Path: patch.File, Data: []byte(p.text), Secret: p.secret})
		}
	}
	return nil
}
