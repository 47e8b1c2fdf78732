// Package adopt recovers a project from the machine configs of a cluster that
// something else has made.
//
// It contacts no machine and writes no file. A draft is returned only if it
// renders, for every node, a config that is equivalent to the node's own;
// otherwise the error is a diag.List that says why not, and quotes no secret.
// The same nodes, in any order, give the same draft.
package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
)

// Node is what is known of one machine. It has at least an address, a config
// and a Talos version.
type Node struct {
	*facts.Machine
	// Schematic is the text of its image's schematic, if the image carries it.
	Schematic string
	// File is where the config was read, and is empty for a machine that was asked.
	File string
}

// Options are what the configs do not say.
type Options struct {
	// Dir is where the project is to be.
	Dir string
	// TalosEndpoints are the hosts through which the nodes are reached, if any.
	TalosEndpoints []string
	// Encrypted is set if files that hold secrets will be encrypted, which their names show.
	Encrypted bool
}

// Import returns a project that describes the nodes as they are, and warnings.
func Import(in []Node, o Options) (*scaffold.Draft, diag.List, error) {
	bundle, err := Secrets(in)
	if err != nil {
		return nil, nil, err
	}
	nodes, problems := readNodes(in)
	if problems.HasErrors() {
		return nil, nil, problems.Merged()
	}
	kubernetes, mixed := kubernetesVersion(nodes)
	if mixed != nil {
		return nil, nil, mixed.Merged()
	}

	s := &solver{bundle: bundle, nodes: nodes, name: objectName(nodes[0].main().ClusterConfig.ClusterName)}
	nameNodes(nodes, s.name)
	for _, n := range nodes {
		n.setAsideImages(kubernetes)
		problems.Add(n.findImage()...)
		problems.Add(n.oddities()...)
	}
	spec, fits, refusal := s.solve(v1alpha1.TalosClusterSpec{KubernetesVersion: kubernetes.String(), TalosEndpoints: o.TalosEndpoints})
	if refusal != nil {
		return nil, nil, refusal.Merged()
	}

	draft := &scaffold.Draft{Dir: o.Dir, Secrets: bundle, Cluster: &v1alpha1.TalosCluster{Spec: spec}}
	draft.Cluster.Name = s.name
	if err := arrange(draft, fits, o.Encrypted); err != nil {
		return nil, nil, err
	}
	warnings, err := check(draft, nodes)
	if err != nil {
		return nil, nil, err
	}
	return draft, append(problems, warnings...).Merged(), nil
}

// check loads a draft as a later command will, and compares each config with the node's.
func check(draft *scaffold.Draft, nodes []*node) (diag.List, error) {
	project, err := draft.Load()
	if err != nil {
		return nil, err
	}
	var problems diag.List
	for _, n := range nodes {
		rendered, err := n.renderWith(project.Renderer)
		if err == nil {
			err = n.compare(rendered)
		}
		problems.Add(n.refusal(err)...)
	}
	return project.Warnings, problems.Merged().Err()
}

// renderWith renders the node as a plan does: at the versions that its config names.
func (n *node) renderWith(r *render.Renderer) (*machineconfig.Config, error) {
	live := n.Config
	config, err := r.Node(n.name, render.Versions{
		APIServer: live.Version(machineconfig.APIServer), ControllerManager: live.Version(machineconfig.ControllerManager),
		Scheduler: live.Version(machineconfig.Scheduler), Proxy: live.Version(machineconfig.Proxy),
	})
	if err != nil {
		return nil, err
	}
	return machineconfig.Parse(config.Bytes)
}

// compare returns how a rendered config differs from the node's, if it does.
func (n *node) compare(rendered *machineconfig.Config) error {
	if n.Config.IsInit() {
		rendered = rendered.AsInit()
	}
	if machineconfig.Equivalent(n.Config, rendered) {
		return nil
	}
	var paths []string
	for _, change := range machineconfig.Diff(n.Config, rendered) {
		if change.Path != installerPath {
			paths = append(paths, change.Path)
		}
	}
	return errors.New("no patch reproduces " + abridged(paths))
}

// refusal turns a failure to reproduce a node's config into problems.
func (n *node) refusal(err error) diag.List {
	const fix = "Change that on the node, and import again."
	if err == nil {
		return nil
	}
	list, isList := errors.AsType[diag.List](err)
	if !isList {
		return n.errorf(fix, "Lemnos cannot represent the config: %v", err)
	}
	var problems diag.List
	for _, d := range list {
		// Its place and its fix are in a project that will not be written.
		if d.Severity == diag.Error {
			problems.Add(n.errorf(fix, "Lemnos cannot represent the config: %s", d.Message)...)
		}
	}
	return problems
}

// oddities warns of what is carried over although it is likely to cause trouble.
func (n *node) oddities() diag.List {
	var warnings diag.List
	if n.Config.IsInit() {
		warnings.Add(n.warnf("Lemnos keeps the type until the node is replaced. To be rid of it sooner, set machine.type to controlplane with `talosctl edit machineconfig`, which reboots.",
			"the node has the type init, so it would start a second etcd cluster if it lost its data")...)
	}
	isSystem := func(d machineconfig.Disk) bool { return d.Path == n.SystemDisk }
	if target := n.Config.InstallTarget(); target != "" && n.SystemDisk != "" {
		if matches, err := n.Config.MatchDisks(n.Disks); err == nil && !slices.ContainsFunc(matches, isSystem) {
			warnings.Add(n.warnf("Correct install in the cluster file before the node is ever installed again.",
				"Talos is on %s, but the config's install disk is %s", n.SystemDisk, target)...)
		}
	}
	return warnings
}

// label is what the user knows the node by.
func (n Node) label() string { return cmp.Or(n.Hostname, n.Address.String()) }

func (n Node) errorf(fix, format string, args ...any) diag.List {
	d := diag.Errorf("", format, args...).WithFix("%s", fix).At(n.File, 0)
	if n.File == "" {
		d.Nodes = []string{n.label()}
	}
	return diag.List{d}
}

func (n Node) warnf(fix, format string, args ...any) diag.List {
	list := n.errorf(fix, format, args...)
	list[0].Severity = diag.Warning
	return list
}

func abridged(items []string) string {
	const shown = 6
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// solver finds the spec that renders to the nodes' configs.
type solver struct {
	bundle *secrets.Bundle
	// nodes holds the control planes first.
	nodes []*node
	// name is the cluster's, as an object.
	name string
}
