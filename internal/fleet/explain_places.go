package fleet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/roster"
)

// places finds where the fields of an assembled cluster were written, for one of its nodes.
type places struct {
	model *sealedModel
	node  *cluster.Node
	// set has the fields that are not left at their defaults, with dots between all their steps.
	set map[string]bool
	// own is where the node was written. If whole is set, it has no fields of its own there.
	own   diag.Path
	whole bool
	// taintsPatch is the patch that the taints of a counted pool have become.
	taintsPatch diag.Path
}

var (
	dotted = strings.NewReplacer("[", ".", "]", "")
	// inObject matches a field of a layer or a HardeningProfile.
	inObject = regexp.MustCompile(`^([A-Z]\w+)\[([^\]]+)\]\.`)
)

func placesOf(m *sealedModel, n *cluster.Node) (*places, error) {
	tree, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&m.Object.Spec)
	if err != nil {
		return nil, fmt.Errorf("encode the spec: %w", err)
	}
	p := &places{model: m, node: n, set: map[string]bool{"metadata.name": true}}
	p.mark("spec", tree)
	p.findNode()
	return p, nil
}

func (p *places) mark(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		// An empty map only clears what the outer layers have set.
		if len(value) == 0 {
			return
		}
		for key, child := range value {
			p.mark(path+"."+key, child)
		}
	case []any:
		for i, child := range value {
			p.mark(path+"."+strconv.Itoa(i), child)
		}
	}
	p.set[path] = value != nil && value != ""
}

func (p *places) isSet(field diag.Path) bool { return p.set[dotted.Replace(string(field))] }

// findNode allows for the nodes that counts and layers have added or taken out.
func (p *places) findNode() {
	m, n := p.model, p.node
	group, nodes, written := diag.Path("spec.controlPlane"), m.Object.Spec.ControlPlane.Nodes, m.written.Spec.ControlPlane.Nodes
	if i := slices.Index(m.Cluster.Pools, n.Pool); n.Role == cluster.Worker {
		pool := &m.written.Spec.Workers[i]
		group, nodes, written = diag.Path("spec.workers").Index(i), m.Object.Spec.Workers[i].Nodes, pool.Nodes
		p.taintsPatch = group.Child("patches").Index(len(pool.Patches))
	}
	if p.whole = true; roster.Find(m.Groups, cmp.Or(n.Pool, roster.ControlPlane)) != nil {
		p.own = group.Child("machineTemplate")
		return
	}
	// The name is compared as written, since it can be a template.
	var name string
	for i := range nodes {
		if group.Child("nodes").Index(i) == n.Field {
			name = nodes[i].Name
		}
	}
	if i := slices.IndexFunc(written, func(w v1alpha1.Node) bool { return w.Name == name }); i >= 0 {
		p.own, p.whole = group.Child("nodes").Index(i), false
		return
	}
	for _, r := range m.layers {
		if o, ok := r.(*v1alpha1.NodeOperation); ok {
			if i := slices.IndexFunc(o.Spec.NewNodes, func(added v1alpha1.NewNode) bool { return added.Name == name }); i >= 0 {
				p.own, p.whole = diag.Path(v1alpha1.KindOf(o)).Key(o.Name).Child("spec.newNodes").Index(i), false
			}
		}
	}
}

// name returns a field as a user would look for it.
func (p *places) name(field diag.Path) diag.Path {
	if p.node.Field.Contains(field) {
		rest := field[len(p.node.Field):]
		if field = p.own; !p.whole {
			field += rest
		}
	}
	m := p.model
	for i, name := range m.pools {
		if entry := diag.Path("spec.workers").Index(len(m.written.Spec.Workers) - len(m.pools) + i); entry.Contains(field) {
			return diag.Path(v1alpha1.NodePoolKind+" "+name+": spec") + field[len(entry):]
		}
	}
	return diag.Path(inObject.ReplaceAllString(string(field), "$1 $2: "))
}

func (p *places) explain(o render.Origin) load.Explanation {
	e := load.Explanation{Path: o.Path, Value: o.Value, Source: load.FromDefault}
	switch profile := cluster.HardeningName(o.Field); {
	case o.Secret:
		e.Source = load.FromSecrets
	case profile != "":
		e.Source, e.Field, e.Line, e.Profile = load.FromHardening, o.Field, o.TextLine, profile
		// A profile's sysctls are entries, and have no lines.
		if o.Field == cluster.HardeningField(profile).Child("spec.sysctls") {
			e.Field, e.Line = o.Field.Key(strings.Trim(strings.TrimPrefix(o.Path, "machine.sysctls"), `.[]"`)), 0
		}
	case o.Field != "" && o.Field == p.taintsPatch:
		e.Source, e.Field = load.FromSetting, p.nearest("taints")
	case o.TextLine > 0:
		e.Source, e.Field, e.Line = load.FromPatch, o.Field, o.TextLine
	default:
		if e.Field = p.setting(o); e.Field != "" {
			e.Source = load.FromSetting
		}
	}
	e.Field = p.name(e.Field)
	return e
}

// setting returns the field that a value came from, or "" if that was left at its default.
func (p *places) setting(o render.Origin) diag.Path {
	switch {
	case p.isSet(o.Field):
		return o.Field
	case o.Field == "spec.clusterName":
		return "metadata.name"
	case o.Field == "" && o.Setting != "":
		// An installer that no image describes still has its version.
		return cmp.Or(p.nearest(o.Setting), p.nearest("talosVersion"))
	}
	return ""
}

// nearest returns a setting in the innermost of the node's layers that has it, or "".
func (p *places) nearest(setting diag.Path) diag.Path {
	for _, layer := range slices.Backward(p.node.Layers) {
		if field := layer.Child(string(setting)); p.isSet(field) {
			return field
		}
	}
	return ""
}
