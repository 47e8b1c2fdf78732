package adopt

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// node is a Node with its config taken apart.
type node struct {
	Node
	name string
	// goal is what rendering must arrive at.
	goal tree
	// typed holds the documents that machinery knows, the v1alpha1 one first.
	typed []documents.Document
	image *v1alpha1.Image
}

func (n *node) main() *talos.Config {
	main, _ := n.typed[0].(*talos.Config)
	return main
}

func readNodes(in []Node) (nodes []*node, problems diag.List) {
	for _, source := range sorted(in) {
		n := &node{Node: source}
		problems.Add(n.read()...)
		if n.Saved != nil && n.Saved.Hash() != n.Config.Hash() {
			problems.Add(n.errorf("Reboot the node if the change is staged, or wait until a trial has undone itself, and import again.",
				"the config in effect is not the one saved for the next boot: a change is staged or being tried")...)
		}
		nodes = append(nodes, n)
	}
	return nodes, problems
}

// read puts each document in the form that Talos writes, which is the form
// that the renderer writes too.
func (n *node) read() diag.List {
	roots, problems := yamldoc.Parse(n.Config.Bytes())
	for _, d := range problems {
		return n.errorf(d.Fix, "the config cannot be read: %s", d.Message)
	}
	if n.Config.Type() == "join" {
		return n.errorf("Change machine.type to worker, which means the same, and import again. On a running node that takes a reboot.",
			"the config has the type join, an old name that Lemnos does not write")
	}
	for _, written := range roots {
		if key := repeatedKey(written); key != nil {
			return n.errorf("Keep one of the two.", "the config sets %s twice, the second time on its line %d", key.Value, key.Line)
		}
		root := yamldoc.Expand(written)
		kind := yamldoc.Text(root, "kind")
		if since, known := version.Kinds()[kind]; kind != "" && (!known || since.Compare(version.NewestContract()) > 0) {
			n.goal.documents = append(n.goal.documents, root)
			continue
		}
		doc, normal, err := loadDocument(root)
		if err != nil {
			newest := version.NewestContract().MinorString()
			return n.errorf(fmt.Sprintf("Lemnos writes configs for Talos %s, and passes on only whole documents of newer kinds. Remove the setting, and import again.", newest),
				"the config has a setting that Talos %s cannot read: %s", newest, culprit(root))
		}
		if kind == "" {
			n.goal.main, n.typed = normal, slices.Insert(n.typed, 0, doc)
		} else {
			n.goal.documents, n.typed = append(n.goal.documents, normal), append(n.typed, doc)
		}
	}
	if n.goal.main == nil || n.main().MachineConfig == nil || n.main().ClusterConfig == nil {
		return n.errorf("Use the node's whole config.", "the config lacks the machine or cluster section")
	}
	if n.Config.IsInit() {
		at(n.goal.main, "machine", "type").Value = "controlplane"
	}
	return nil
}

// repeatedKey returns a key that its mapping has had before, or nil.
func repeatedKey(root *yaml.Node) *yaml.Node {
	for n := range yamldoc.All(root) {
		if n.Kind != yaml.MappingNode {
			continue
		}
		seen := map[string]bool{}
		for pair := range slices.Chunk(n.Content, 2) {
			if seen[pair[0].Value] && pair[0].Value != "<<" {
				return pair[0]
			}
			seen[pair[0].Value] = true
		}
	}
	return nil
}

func loadDocument(root *yaml.Node) (_ documents.Document, _ *yaml.Node, err error) {
	defer func() {
		// Machinery panics on some malformed input.
		if recover() != nil {
			err = errors.New("the document is malformed")
		}
	}()
	text, err := marshal(root)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := configloader.NewFromBytes(text)
	if err != nil {
		return nil, nil, err
	}
	doc := loaded.Documents()[0]
	if text, err = yamldoc.Marshal(doc); err != nil {
		return nil, nil, err
	}
	normal, problems := yamldoc.Parse(text)
	if problems != nil {
		return nil, nil, problems
	}
	return doc, normal[0], nil
}

func loads(root *yaml.Node) bool {
	_, _, err := loadDocument(root)
	return err == nil
}

// culprit names a field that keeps a document from loading. The loader's own
// message would quote values, so the field is found by leaving the others out.
func culprit(root *yaml.Node) string {
	root = yamldoc.Expand(root)
	id, header := idOf(root), []string{"apiVersion", "kind", "name", "version"}
	var path []string
	for parent := root; parent != nil && len(parent.Content) > 0; {
		all, width := parent.Content, 1
		if parent.Kind == yaml.MappingNode {
			width = 2
		}
		var kept []*yaml.Node
		for entry := range slices.Chunk(all, width) {
			if parent == root && slices.Contains(header, entry[0].Value) {
				kept = append(kept, entry...)
			}
		}
		if parent.Content = kept; parent != root && !loads(root) {
			break
		}

		var next *yaml.Node
		for i := 0; i < len(all) && next == nil; i += width {
			if slices.Contains(kept, all[i]) {
				continue
			}
			parent.Content = slices.Concat(kept, all[i:i+width])
			if loads(root) {
				continue
			}
			if next = all[i+width-1]; width == 2 {
				path = append(path, "."+all[i].Value)
			} else {
				path = append(path, "["+strconv.Itoa(i)+"]")
			}
		}
		parent = next
	}
	return strings.Trim(id+": "+strings.TrimPrefix(strings.Join(path, ""), "."), ": ")
}

var notInNames = regexp.MustCompile(`[^a-z0-9.]+`)

// dnsName makes a name out of any text, or returns "".
func dnsName(text string) string {
	name := strings.Trim(notInNames.ReplaceAllString(strings.ToLower(text), "-"), "-.")
	if len(validation.IsDNS1123Subdomain(strings.ToLower(text))) == 0 {
		return strings.ToLower(text)
	} else if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return ""
	}
	return name
}

func objectName(clusterName string) string {
	if name := dnsName(clusterName); name != "" {
		return name
	}
	return "cluster"
}

// nameNodes calls each node by its hostname. One that has none of its own is
// numbered as `lemnos init` would.
func nameNodes(nodes []*node, cluster string) {
	short := func(name string) string { return strings.Split(name, ".")[0] }
	uses := map[string]int{}
	for _, n := range nodes {
		if n.name = dnsName(n.Config.Hostname()); n.name == "" {
			n.name = dnsName(n.Hostname)
		}
		uses[short(n.name)]++
	}
	next := map[string]int{}
	for _, n := range nodes {
		if n.name != "" && uses[short(n.name)] == 1 {
			continue
		}
		group := workerPool
		if n.ControlPlane {
			group = "cp"
		}
		for n.name = ""; n.name == "" || uses[n.name] > 0; next[group]++ {
			n.name = fmt.Sprintf("%s-%s-%d", strings.ReplaceAll(cluster, ".", "-"), group, next[group])
		}
	}
}
