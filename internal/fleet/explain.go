package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/assemble"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/roster"
	"lemnos.dev/lemnos/internal/tmpl"
)

// Explain says what set each field of a node's config, for a cluster that the operator manages.
//
// It reads no Secret, so the config is rendered with stand-ins, and notes has a sentence for
// each thing that is missing from it. No explanation has a File. Line counts within a patch,
// and Field begins with the object, as in "NodePool prod-burst: ", unless that is the TalosCluster.
func (c *Client) Explain(ctx context.Context, cluster, node string) (fields []load.Explanation, notes []string, err error) {
	x := &explainer{objects: &specObjects{ctx: ctx, client: c}}
	if fields, err = x.explain(cluster, node); err != nil {
		return nil, nil, serverError{err}
	}
	return Cleaned(fields), Cleaned(x.notes), nil
}

// specFault is a mistake in the objects, as opposed to a failure to read them.
type specFault struct{ error }

// explainer gathers the notes of one call.
type explainer struct {
	objects *specObjects
	notes   []string
	// leftOut says why some NodePools are no part of the cluster.
	leftOut []string
}

func (x *explainer) notef(format string, args ...any) {
	x.notes = append(x.notes, fmt.Sprintf(format, args...))
}

func (x *explainer) explain(name, node string) ([]load.Explanation, error) {
	m, err := x.model(name)
	if err != nil {
		return nil, err
	}
	if err := x.addCounted(m, node); err != nil {
		return nil, err
	}
	n, ok := m.Cluster.Node(node)
	if !ok {
		return nil, x.noNode(m, node)
	}
	origins, err := m.renderer.Trace(node)
	if err != nil {
		return nil, err
	}
	at, err := placesOf(m, &n)
	if err != nil {
		return nil, err
	}
	x.noteGaps(m, at)
	fields := make([]load.Explanation, len(origins))
	for i, o := range origins {
		fields[i] = at.explain(o)
	}
	return fields, nil
}

// sealedModel is a cluster as the manager has it, but for what is in Secrets.
type sealedModel struct {
	assemble.Model

	// written is the cluster with its NodePools, before the layers. The last of its workers are those that pools names.
	written  *v1alpha1.TalosCluster
	pools    []string
	layers   []v1alpha1.Request
	source   *sealedSource
	renderer *render.Renderer
}

func (x *explainer) model(name string) (*sealedModel, error) {
	tc, err := x.objects.cluster(name)
	if err != nil {
		return nil, err
	}
	pools, err := listAsWritten[v1alpha1.NodePool](x.objects, v1alpha1.NodePoolKind, "")
	if err != nil {
		return nil, err
	}
	layers, err := x.objects.layers(tc)
	if err != nil {
		return nil, err
	}
	read := func(whole *v1alpha1.TalosCluster) (*sealedModel, error) {
		m := &sealedModel{
			Model: assemble.Model{Object: whole.DeepCopy()}, written: whole, pools: whole.Status.NodePools[len(tc.Status.NodePools):],
			layers: layers, source: &sealedSource{objects: x.objects, unread: map[diag.Path]string{}},
		}
		m.LayOver(layers)
		if m.ReadInputs(m.source); m.source.err != nil {
			return nil, m.source.err
		}
		return m, m.check()
	}
	m, err := assemble.WithPools(tc, assemble.PoolsOf(tc, pools), read, func(np *v1alpha1.NodePool, field string, fault specFault) {
		x.leftOut = append(x.leftOut, fmt.Sprintf("the NodePool %s is left out: %s", np.Name, strings.ReplaceAll(fault.Error(), field, "spec")))
	})
	if errors.As(err, new(specFault)) {
		err = fmt.Errorf("the configs of %s cannot be rendered: %w", name, err)
	}
	return m, err
}

// check resolves and renders the object.
func (m *sealedModel) check() error {
	for {
		var problems diag.List
		if m.Cluster, problems = cluster.Resolve(m.Object, m.Inputs); !problems.HasErrors() {
			m.renderer, problems = render.Check(m.Cluster, nil)
		}
		if !problems.HasErrors() {
			return nil
		}
		if !m.source.wholeSecret || !m.sealMissing(problems) {
			return specFault{errors.New(strings.Join(assemble.Errors(problems), " "))}
		}
	}
}

// sealMissing takes the values that templates miss to be in a Secret, which alone
// knows the names of its entries. It reports whether any was new.
func (m *sealedModel) sealMissing(problems diag.List) (added bool) {
	for _, p := range problems {
		var name string
		if _, err := fmt.Sscanf(p.Message, "the value %q", &name); err != nil || !tmpl.IsMissing(p) {
			continue
		}
		if _, known := m.Inputs.Values[name]; !known {
			m.Inputs.Values[name], added = sealedValue(name), true
		}
	}
	return added
}

// addCounted lists the counted machines as nodes.
func (x *explainer) addCounted(m *sealedModel, node string) error {
	if m.Groups = roster.Groups(m.Object, m.Cluster); len(m.Groups) == 0 {
		return nil
	}
	nodes, err := x.counted(m, node)
	if err != nil {
		return err
	}
	if m.Groups[0].Name == roster.ControlPlane && len(nodes[roster.ControlPlane]) == 0 {
		return fmt.Errorf("the cluster %s has no control plane yet, and so no configs", m.Object.Name)
	}
	m.Object = m.WithNodes(nodes)
	if err := m.check(); err != nil {
		return fmt.Errorf("the configs of %s cannot be rendered: %w", m.Object.Name, err)
	}
	return nil
}

// counted returns the counted machines that are nodes, by pool.
func (x *explainer) counted(m *sealedModel, node string) (map[string][]v1alpha1.Node, error) {
	if m.Object.Spec.UsesCAPI() {
		x.notef("Cluster API keeps the machines' MAC addresses, so a template that uses one shows none.")
		return x.objects.machines(m.Object.Name)
	}
	r, err := x.objects.roster(m.Object.Name)
	if err != nil {
		return nil, err
	}
	// Without its group, a machine of a NodePool that is left out is no node.
	nodes := roster.Assign(m.Groups, r, func(string) bool { return false }).Nodes
	machine := r.Machine(node)
	switch {
	case machine == nil || roster.Find(m.Groups, machine.Pool) == nil:
	case machine.Leaving != "" || machine.Discarded:
		return nil, fmt.Errorf("the machine %s is leaving the cluster, and has no config any more", node)
	case !slices.ContainsFunc(nodes[machine.Pool], func(n v1alpha1.Node) bool { return n.Name == node }):
		return nil, fmt.Errorf("the machine %s is not a node yet; ask again once it has joined", node)
	}
	return nodes, nil
}

func (x *explainer) noNode(m *sealedModel, node string) error {
	var names []string
	for _, n := range m.Cluster.Nodes {
		names = append(names, n.Name)
	}
	hints := x.leftOut
	if near, ok := diag.Closest(node, names); ok && len(hints) == 0 {
		hints = []string{fmt.Sprintf("did you mean %q?", near)}
	}
	return errors.New(strings.Join(append([]string{fmt.Sprintf("the cluster %s has no node %q", m.Object.Name, node)}, hints...), "; "))
}

// noteGaps says where the node's real config can differ.
func (x *explainer) noteGaps(m *sealedModel, at *places) {
	x.notes = append(x.notes, m.source.notes...)
	for _, p := range at.node.Patches {
		if p.Sealed {
			x.notef("%s is in %s, so what it sets is not shown.", at.name(p.Field), m.source.unread[p.Field])
		} else if p.Template && cluster.UsesSealed(p.Text, at.node.Values) {
			x.notef("%s uses a value from a Secret, so what it sets may differ or be missing.", at.name(p.Field))
		}
	}
	for _, field := range m.Cluster.Guessed {
		if field = at.name(field); !strings.Contains(string(field), ".nodes[") || at.name(at.node.Field).Contains(field) {
			x.notef("%s uses a value from a Secret, so a stand-in takes its place.", field)
		}
	}
	if m.Cluster.IsProvided() {
		what := "endpoint and CA are in a Secret, so stand-ins take their place"
		if m.Object.Spec.ClusterEndpoint != "" {
			what = "CA is in a Secret, so a stand-in takes its place"
		}
		x.notef("The %s control plane's %s.", m.Cluster.Provider, what)
	}
}
