package talhelper

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// check loads the draft, and compares each node's config with talhelper's.
func (a *attempt) check() {
	draft := *a.draft
	if !a.secretsFile.readable {
		draft.Secrets = a.secrets
	}
	project, err := draft.Load()
	if err != nil {
		a.traceError(err)
		return
	}
	a.trace(project.Warnings)

	byName := map[string]*node{}
	for _, n := range a.nodes {
		byName[nodeName(n.Hostname)] = n
	}
	for i := range project.Cluster.Nodes {
		rendered := &project.Cluster.Nodes[i]
		config, err := project.Renderer.Node(rendered.Name, render.Declared(project.Cluster, *rendered))
		var got *machineconfig.Config
		if err == nil {
			got, err = machineconfig.Parse(config.Bytes)
		}
		if n := byName[rendered.Name]; err != nil || n == nil {
			a.traceError(errors.Join(err, errors.New("a node does not render")))
		} else if got.Hash() != n.want.Hash() {
			a.differs(n, machineconfig.Diff(n.want, got))
		}
	}
}

// suspects names the form that writes each part of a config.
var suspects = map[form][]string{
	networkForm:     {"machine.network.interfaces", "Link", "Bond", "Bridge", "VLAN", "DHCP", "Layer2VIP", "Wireguard"},
	nameserversForm: {"machine.network.nameservers", "ResolverConfig"},
	hostnameForm:    {"machine.network.hostname", "HostnameConfig"},
	endpointForm:    {"cluster.controlPlane.endpoint"},
	subnetsForm:     {"cluster.network.podSubnets", "cluster.network.serviceSubnets"},
}

func (a *attempt) differs(n *node, changes []machineconfig.Change) {
	d := a.at(n.tree).errorf("the import would change the config of %s:%s", n.label, a.listChanges(changes)).
		WithFix("Set these fields in a plain patch, or leave them out until after the import.")
	f := failure{Diagnostic: d, nodes: []*node{n}, weight: 1 + len(changes)}
	for _, given := range slices.Concat(nodeForms, clusterForms) {
		writes := func(c machineconfig.Change) bool {
			return slices.ContainsFunc(suspects[given], func(prefix string) bool { return strings.HasPrefix(c.Path, prefix) })
		}
		if !a.plain[choice{given, n}] && !a.plain[choice{form: given}] && slices.ContainsFunc(changes, writes) {
			f.form = given
			break
		}
	}
	a.failures = append(a.failures, f)
}

func (a *attempt) traceError(err error) {
	problems, ok := errors.AsType[diag.List](err)
	if !ok {
		problems = diag.List{position{file: a.File}.errorf("cannot check the result: %s", a.describe(err))}
	}
	a.trace(problems)
}

// trace moves the draft's problems to where their cause is in the project.
func (a *attempt) trace(problems diag.List) {
	for _, d := range problems {
		field := d.Field
		for field != "" && a.origins[field].item == nil {
			field = field.Parent()
		}
		f := failure{weight: unloadable}
		if from := a.origins[field]; from.item != nil {
			d = a.relocate(d, from.item)
			f.form = from.form
			for _, i := range from.nodes {
				f.nodes = append(f.nodes, a.nodes[i])
			}
		} else if d.File == filepath.Join(a.Dir, load.DefaultFile) {
			d = d.At(a.File, 0)
		}
		if f.Diagnostic = d; d.Severity == diag.Warning {
			a.warnings.Add(d)
		} else {
			a.failures = append(a.failures, f)
		}
	}
}

func (a *attempt) relocate(d diag.Diagnostic, from *item) diag.Diagnostic {
	if b := from.body; b != nil && b.source != nil {
		// A converted file keeps its lines, unless it had to be rewritten.
		if d.Field = ""; d.File == filepath.Join(a.Dir, load.DefaultFile) {
			d.Line = 0
		}
		return d.At(b.source.path, d.Line)
	}
	d.Field = from.at.field
	return d.At(from.at.file, from.at.line)
}
