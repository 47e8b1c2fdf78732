package render

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// Origin says what set one field of a config. With neither Field nor Setting,
// the value is Talos's default for the contract.
type Origin struct {
	// Path and Value are as in a diff, and safe to show.
	Path, Value string
	// Field is a field of the spec. If that is a patch, TextLine is the line in it.
	Field    diag.Path
	TextLine int
	// Setting is a path within machine settings, of the nearest layer that has it.
	Setting diag.Path
	// Secret is set for a value from the cluster's secrets.
	Secret bool
}

// specFields are the fields of the spec that Talos's base config is made from.
var specFields = map[string]diag.Path{
	"cluster.clusterName":                    "spec.clusterName",
	"cluster.controlPlane.endpoint":          "spec.clusterEndpoint",
	"cluster.apiServer.certSANs":             "spec.apiServerCertSANs",
	"cluster.network.dnsDomain":              "spec.dnsDomain",
	"cluster.network.podSubnets":             "spec.podSubnets",
	"cluster.network.serviceSubnets":         "spec.serviceSubnets",
	"cluster.network.cni":                    "spec.cni",
	"cluster.allowSchedulingOnControlPlanes": "spec.controlPlane.allowScheduling",
}

// tracer follows each field of a config through its build.
type tracer struct {
	*Renderer

	draft   *draft
	config  *machineconfig.Config
	fields  []machineconfig.Field
	origins []Origin
	err     error
}

// Trace says, for each field of a node's config, what set it last.
func (r *Renderer) Trace(name string) ([]Origin, error) {
	if _, err := r.Node(name, Versions{}); err != nil {
		return nil, err
	}
	n := r.byName[name].Node
	d, err := r.base(n)
	if err != nil {
		return nil, err
	}

	// The node renders, so no stage of its build fails.
	t := &tracer{Renderer: r, draft: d}
	t.stage(func(f machineconfig.Field, fresh bool) (Origin, bool) { return baseOrigin(f, n.Field), fresh })
	for _, p := range r.shorthand(n) {
		_ = p.mergeInto(d)
		t.added(Origin{Setting: p.setting})
	}
	for _, declared := range n.Patches {
		p := r.patchFor(n, declared)
		_ = p.apply(d)
		t.stage(p.locator())
	}
	r.setHostname(n, d)
	t.added(Origin{Field: n.Field.Child("name")})
	r.setVIP(n, d)
	t.added(Origin{Field: "spec.controlPlane.vip"})
	d.setImages(n, r.cluster.Kubernetes, Versions{})
	t.stage(func(f machineconfig.Field, fresh bool) (Origin, bool) { return baseOrigin(f, n.Field), fresh })
	if t.err != nil {
		return nil, fmt.Errorf("trace %s: %w", name, t.err)
	}

	show := t.config.Hiding(r.hidden(d)).Shower()
	for i, f := range t.fields {
		t.origins[i].Path, t.origins[i].Value = show(f)
		if setting := t.origins[i].Setting; setting == "labels" || setting == "annotations" || setting == "taints" {
			t.origins[i].Setting = setting.Key(f.Keys()[2].Name)
		}
	}
	return t.origins, nil
}

func (t *tracer) added(origin Origin) {
	t.stage(func(_ machineconfig.Field, fresh bool) (Origin, bool) { return origin, fresh })
}

// stage reads the draft again. Claim is asked about each field, and must take those that are fresh.
func (t *tracer) stage(claim func(f machineconfig.Field, fresh bool) (Origin, bool)) {
	chunks, err := t.encoder.encode(t.draft.clone())
	if err == nil {
		t.config, err = machineconfig.Parse(bytes.Join(chunks, nil))
	}
	if err != nil {
		t.err = err
		return
	}
	fields := t.config.Fields()

	// A field stays the same one when its item moves up or down a list.
	origins, kept := make([]Origin, len(fields)), make([]bool, len(fields))
	for _, run := range difflib.NewMatcherWithJunk(unplaced(t.fields), unplaced(fields), false, nil).GetMatchingBlocks() {
		for i := range run.Size {
			origins[run.B+i], kept[run.B+i] = t.origins[run.A+i], true
		}
	}
	for i, f := range fields {
		if origin, ok := claim(f, !kept[i]); ok {
			origins[i] = origin
		}
	}
	t.fields, t.origins = fields, origins
}

func unplaced(fields []machineconfig.Field) []string {
	lines := make([]string, len(fields))
	for i, f := range fields {
		lines[i] = fmt.Sprint(f.Unplaced())
	}
	return lines
}

func baseOrigin(f machineconfig.Field, node diag.Path) Origin {
	path := diag.Path(f.Path)
	switch {
	case f.Document != "":
		return Origin{}
	case path == "machine.type":
		return Origin{Field: node}
	case path == "machine.install.image":
		return Origin{Setting: "image"}
	case slices.ContainsFunc(components, func(c component) bool { return c.path == f.Path }):
		return Origin{Field: "spec.kubernetesVersion"}
	}
	for _, secret := range secretFields {
		if diag.Path(secret.path).Contains(path) {
			return Origin{Secret: true}
		}
	}
	for prefix, field := range specFields {
		if diag.Path(prefix).Contains(path) {
			return Origin{Field: field}
		}
	}
	return Origin{}
}

// locator returns the claim of a patch: on the fields that it brought in, and
// on those outside lists that it set to what they already were.
func (p *patch) locator() func(machineconfig.Field, bool) (Origin, bool) {
	used := map[*yaml.Node]bool{}
	return func(f machineconfig.Field, fresh bool) (Origin, bool) {
		keys := f.Keys()
		if !fresh && slices.ContainsFunc(keys, machineconfig.Key.IsIndex) {
			return Origin{}, false
		}
		leaves := p.leaves(f.Document, keys)
		origin := Origin{Field: p.Field, TextLine: p.lineOf(f.Path, "")}
		// Talos may spell a value otherwise than the patch does.
		for _, fits := range []func(leaf) bool{func(l leaf) bool { return l.value.Value == f.Value }, func(leaf) bool { return true }} {
			if i := slices.IndexFunc(leaves, func(l leaf) bool { return !used[l.value] && fits(l) }); i >= 0 {
				used[leaves[i].value], origin.TextLine = true, leaves[i].line
				return origin, fresh || leaves[i].value.Value == f.Value
			}
		}
		return origin, fresh
	}
}

type leaf struct {
	line  int
	value *yaml.Node
}

// leaves returns the places in a patch that could have set a field.
func (p *patch) leaves(document string, keys []machineconfig.Key) (found []leaf) {
	named := func(id documentID) bool {
		return id == mainID && document == "" || strings.TrimSuffix(id.kind+"/"+id.name, "/") == document
	}
	for _, root := range p.roots {
		if root.Kind == yaml.MappingNode && named(idOfRoot(root)) {
			found = append(found, leavesUnder(root, root.Line, keys)...)
		}
		if root.Kind != yaml.SequenceNode || !named(p.target()) {
			continue
		}
		for _, op := range root.Content {
			rest, within := below(keys, yamldoc.Text(op, "path"))
			if key, value := yamldoc.Lookup(op, "value"); within && key != nil && yamldoc.Text(op, "op") != "test" {
				found = append(found, leavesUnder(value, key.Line, rest)...)
			} else if within && yamldoc.Text(op, "from") != "" {
				found = append(found, leaf{op.Line, &yaml.Node{}})
			}
		}
	}
	return found
}

// leavesUnder follows keys through every item of each list, since a patch's
// items land anywhere in a config's.
func leavesUnder(n *yaml.Node, line int, keys []machineconfig.Key) (found []leaf) {
	switch {
	case len(keys) == 0:
		return []leaf{{line, n}}
	case keys[0].IsIndex() && n.Kind == yaml.SequenceNode:
		for _, item := range n.Content {
			found = append(found, leavesUnder(item, item.Line, keys[1:])...)
		}
		return found
	}
	if key, value := yamldoc.Lookup(n, keys[0].Name); key != nil {
		return leavesUnder(value, key.Line, keys[1:])
	}
	return nil
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// below returns what is left of a field's keys after a JSON pointer that leads toward it.
func below(keys []machineconfig.Key, pointer string) ([]machineconfig.Key, bool) {
	steps := strings.Split(pointer, "/")[1:]
	if len(steps) > len(keys) {
		return nil, false
	}
	for i, step := range steps {
		_, notNumber := strconv.Atoi(step)
		if keys[i].IsIndex() && step != "-" && notNumber != nil || !keys[i].IsIndex() && keys[i].Name != unescapePointer.Replace(step) {
			return nil, false
		}
	}
	return keys[len(steps):], true
}
