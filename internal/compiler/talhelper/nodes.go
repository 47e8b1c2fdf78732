package talhelper

import (
	"cmp"
	"maps"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"

	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// scope is a level of a project or of a cluster file, from the widest.
type scope int

const (
	clusterScope scope = iota
	roleScope
	profileScope
	nodeScope
)

// node is a machine, with its role's settings merged in.
type node struct {
	nodeEntry
	// tree holds the same as nodeEntry.
	tree *yaml.Node
	// label names the node in messages.
	label   string
	address *yaml.Node
	// installer is the image that talhelper gives it.
	installer string

	// documents are those that talhelper makes of the node's settings.
	documents          []documentGroup
	patches, manifests []*patch

	// want is the config that talhelper generates.
	want *machineconfig.Config
	// generated is the config that it last wrote to generatedPath, if any.
	generated     *machineconfig.Config
	generatedPath string
	// seen holds what the templates of each stage were given, and applied what
	// each patch came to.
	seen    [stages]*talos.Config
	applied map[*patch]string
}

func (n *node) get(path string) *yaml.Node { return get(n.tree, path) }

var notInName = regexp.MustCompile(`[^a-z0-9.-]`)

// nodeName returns a hostname in a form that Lemnos takes as a node's name.
func nodeName(hostname string) string {
	return notInName.ReplaceAllString(strings.ToLower(hostname), "-")
}

// origin returns the level at which a part of talconfig.yaml was written.
func (im *importer) origin(n *yaml.Node) scope {
	switch first, _, _ := strings.Cut(string(im.paths[n]), "."); {
	case first == "controlPlane" || first == "worker":
		return roleScope
	case first == "" || strings.HasPrefix(first, "nodes"):
		return nodeScope
	}
	return clusterScope
}

func (im *importer) readNodes() {
	trees := items(get(im.root, "nodes"))
	if len(trees) > cluster.MaxNodes {
		im.Add(im.at(get(im.root, "nodes")).errorf("more than the limit of %d nodes", cluster.MaxNodes).WithFix("Split the cluster."))
		return
	}
	im.patches = im.readPatches(get(im.root, "patches"), globalStage)
	im.readContents(get(im.root, "inlineManifests"), "contents")

	inherited := map[*yaml.Node]bool{}
	for i, tree := range trees {
		n := &node{nodeEntry: im.config.Nodes[i], tree: tree, label: im.shown(im.marked(get(tree, "hostname"))), applied: map[*patch]string{}}
		im.inherit(n, inherited)
		im.require(tree, "hostname")
		if n.Disk == "" && n.DiskSelector == nil {
			im.Add(im.at(tree).errorf("the node has neither installDisk nor installDiskSelector").WithFix("Set one of them."))
		}
		n.patches, n.manifests = im.readPatches(n.get("patches"), nodeStage), im.readPatches(n.get("extraManifests"), manifestStage)
		im.readContents(n.get("machineFiles"), "content")
		im.nodes = append(im.nodes, n)
	}

	for _, role := range []string{"controlPlane", "worker"} {
		for pair := range slices.Chunk(items(get(im.root, role)), 2) {
			if isSet(pair[1]) && !inherited[pair[1]] {
				im.Add(im.at(pair[0]).warnf("no node uses this setting, so it is not carried over").WithFix("Add it to the cluster file if later nodes need it."))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(im.Addresses)) {
		if !slices.ContainsFunc(im.nodes, func(n *node) bool { return n.Hostname == name }) {
			im.Add(position{file: im.File, field: "--address"}.errorf("there is no node %q", name).WithFix("Give a node's hostname."))
		}
	}
}

func (im *importer) require(parent *yaml.Node, names ...string) {
	for _, name := range names {
		if !isSet(get(parent, name)) {
			im.Add(im.at(parent).errorf("%s is required", name).WithFix("Set it to what the cluster has now."))
		}
	}
}

// inherit gives a node each of its role's settings that it does not have, whole.
// Three lists add up instead, unless the node both has one and overrides.
func (im *importer) inherit(n *node, inherited map[*yaml.Node]bool) {
	roleTree, role := get(im.root, "worker"), &im.config.Worker
	if n.ControlPlane {
		roleTree, role = get(im.root, "controlPlane"), &im.config.ControlPlane
	}
	adds := map[string]bool{"patches": !n.OwnPatches, "extraManifests": !n.OwnManifests, "certSANs": !n.OwnSANs}

	own, shared := reflect.ValueOf(&n.Settings).Elem(), reflect.ValueOf(role).Elem()
	for i := range own.NumField() {
		name := own.Type().Field(i).Tag.Get("yaml")
		theirs := get(roleTree, name)
		switch {
		case theirs == nil:
			continue
		case own.Field(i).IsZero():
			own.Field(i).Set(shared.Field(i))
			yamldoc.Remove(n.tree, name)
			n.tree.Content = append(n.tree.Content, text(name), theirs)
		case !adds[name]:
			continue
		case name == "patches":
			n.get(name).Content = slices.Concat(theirs.Content, n.get(name).Content)
		default:
			n.get(name).Content = slices.Concat(n.get(name).Content, theirs.Content)
		}
		inherited[theirs] = true
	}
}

// address picks the one IP address at which Lemnos finds a node. Names are not
// looked up: an import needs no network, and gives the same result anywhere.
func (im *importer) address(n *node) *yaml.Node {
	if given, ok := im.Addresses[n.Hostname]; ok {
		return text(given)
	}
	field := n.get("ipAddress")
	listed, marked := strings.Split(n.Addresses, ","), strings.Split(im.marked(field), ",")
	for i, s := range listed {
		if _, err := netip.ParseAddr(strings.TrimSpace(s)); err != nil || len(listed) != len(marked) {
			continue
		}
		address := text(strings.TrimSpace(s))
		im.markedText[address], im.paths[address], address.Line = strings.TrimSpace(marked[i]), im.paths[field], field.Line
		if len(listed) > 1 {
			im.Add(im.at(field).warnf("Lemnos reaches a node at one address, and takes %s", im.shown(im.marked(address))).
				WithFix("To choose another, give --address %s=IP.", n.label))
		}
		return address
	}

	for _, link := range items(n.get("networkInterfaces")) {
		for _, static := range items(get(link, "addresses")) {
			marked, _, whole := strings.Cut(im.marked(static), "/")
			if prefix, err := netip.ParsePrefix(static.Value); err == nil && whole {
				address := text(prefix.Addr().String())
				im.markedText[address] = marked
				im.Add(im.at(cmp.Or(field, n.tree)).warnf("Lemnos reaches a node by IP address, and takes its static address %s", im.shown(marked)).
					WithFix("To choose another, give --address %s=IP.", n.label))
				return address
			}
		}
	}
	im.Add(im.at(cmp.Or(field, n.tree)).errorf("Lemnos reaches a node by one IP address, and this node has none").WithFix("Give --address %s=IP.", n.label))
	return nil
}
