package talhelper

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// item is one setting or patch of the cluster file, which nodes can share.
type item struct {
	// key is equal for items of the same content.
	key    string
	at     position
	origin scope
	// form is the short form that the item uses, if it has a plainer one.
	form form
	// lines is about how long it is, and hint is a name for a profile that has it.
	lines int
	hint  string

	// A setting is at field, and set writes it. With whole, a nearer layer's
	// value replaces it.
	field diag.Path
	set   func(*v1alpha1.MachineSettings)
	whole bool

	// A patch has a body, and touches some paths of the config.
	body    *body
	touches []string
}

// body is the content of a patch.
type body struct {
	// source is the file that it came from, if any.
	source *file
	// text is marked. It is empty if source serves as it is.
	text string
	// name suits a file of its own, which with ownFile it always gets.
	name    string
	ownFile bool
	// fields is the text as a tree, for a few fields that can join others in a patch.
	fields *yaml.Node
}

// documentOrder stands for the order of documents, which adding one changes.
const documentOrder = "/ documents/"

// footprint returns the paths that a patch may change or depend on, each with a
// slash at both ends. A list counts as one value, since its order matters.
func footprint(source string) []string {
	roots, _ := yamldoc.Parse([]byte(source)) // Talos has read it already.
	var paths []string
	for _, root := range roots {
		switch kind := yamldoc.Text(root, "kind"); {
		case root.Kind == yaml.SequenceNode:
			for _, operation := range root.Content {
				paths = append(paths, operationPaths(operation)...)
			}
		case kind == "HostnameConfig":
			paths = append(paths, "/machine/network/hostname/")
		case kind != "":
			paths = append(paths, documentOrder)
		default:
			paths = append(paths, leaves(yamldoc.Expand(root), "/")...)
		}
	}
	return paths
}

func leaves(n *yaml.Node, path string) []string {
	// Talos replaces the audit policy, where it merges every other mapping.
	if n.Kind != yaml.MappingNode || len(n.Content) == 0 || get(n, "$patch") != nil || path == "/cluster/apiServer/auditPolicy/" {
		return []string{path}
	}
	var paths []string
	for key, child := range yamldoc.Pairs(n) {
		paths = append(paths, leaves(child, path+strings.NewReplacer("~", "~0", "/", "~1").Replace(key.Value)+"/")...)
	}
	return paths
}

func operationPaths(operation *yaml.Node) []string {
	var paths []string
	for _, field := range []string{"path", "from"} {
		pointer := yamldoc.Text(operation, field)
		if pointer == "" {
			continue
		}
		// An addition needs its parent, which another patch may be what makes.
		if op := yamldoc.Text(operation, "op"); op != "remove" && op != "replace" && strings.Count(pointer, "/") > 2 {
			pointer = pointer[:strings.LastIndex(pointer, "/")]
		}
		paths = append(paths, pointer+"/")
	}
	return paths
}

// clashes reports whether the order of two patches can matter.
func (it *item) clashes(other *item) bool {
	return slices.ContainsFunc(it.touches, func(a string) bool {
		return slices.ContainsFunc(other.touches, func(b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) })
	})
}
