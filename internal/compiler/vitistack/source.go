package vitistack

import (
	"errors"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const (
	apiVersion = "vitistack.io/v1alpha1"
	kind       = "KubernetesCluster"
)

// read returns the one KubernetesCluster in the file, or reports an error.
func (m *importer) read() field {
	data, err := files.Read(m.file, yamldoc.MaxSize)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, files.ErrTooLarge):
		m.report(field{}, yamldoc.TooLarge())
		return field{}
	case err != nil:
		m.report(field{}, diag.Errorf("", "cannot be read: %v", err).WithFix("Name a file that holds a %s.", kind))
		return field{}
	case sops.IsEncrypted(data):
		m.report(field{}, diag.Errorf("", "the file is encrypted, and a cluster file is not").
			WithFix(`If only its keys are secret, pipe "sops decrypt" into "lemnos import vitistack /dev/stdin --age RECIPIENT".`))
		return field{}
	}
	roots, problems := yamldoc.Parse(data)
	for _, d := range problems {
		m.report(field{line: d.TextLine}, d)
	}

	root := m.pick(objects(roots))
	if root.node != nil {
		m.checkForm(root)
	} else if !m.problems.HasErrors() {
		m.report(field{}, diag.Errorf("", "the file holds no %s", kind).WithFix(`"kubectl get kubernetescluster NAME -o yaml" prints one.`))
	}
	return root
}

// objects returns the documents, with the items of a list as kubectl prints one.
func objects(roots []*yaml.Node) []*yaml.Node {
	var out []*yaml.Node
	for _, root := range roots {
		root = yamldoc.Expand(root)
		if _, items := yamldoc.Lookup(root, "items"); items != nil && strings.HasSuffix(yamldoc.Text(root, "kind"), "List") {
			out = append(out, items.Content...)
		} else {
			out = append(out, root)
		}
	}
	return out
}

func (m *importer) pick(objects []*yaml.Node) (root field) {
	for _, n := range objects {
		switch at := (field{node: n, line: n.Line}); {
		case yamldoc.Text(n, "kind") != kind:
			m.report(at, diag.Warnf("", "this object is not a %s, and is left out", kind).WithFix("If you still need it, keep it in another file."))
		case root.node != nil:
			m.report(at, diag.Errorf("", "a second %s; the first is on line %d", kind, root.line).WithFix("Import one cluster at a time."))
		default:
			root = at
		}
	}
	return root
}

func (m *importer) checkForm(root field) {
	m.checkKeys(root)
	root.take("kind")
	if version := root.take("apiVersion"); m.text(version) != apiVersion {
		m.report(version, diag.Errorf("", "not %s", apiVersion).WithFix("No other version can be imported."))
	}
	spec := root.child("spec")
	if topology := spec.child("topology"); topology.node != nil && spec.child("talosVersion").node == nil {
		m.report(topology, diag.Errorf("", "this form of %s names neither a Talos version nor an endpoint", kind).
			WithFix(`If the cluster is running, use "lemnos import live". If not, start with "lemnos init".`))
	}
}

func (m *importer) checkKeys(f field) {
	for _, item := range f.items() {
		m.checkKeys(item)
	}
	seen := map[diag.Path]int{}
	for _, entry := range f.entries() {
		if first, twice := seen[entry.path]; twice {
			m.report(entry, diag.Errorf("", "set twice, first on line %d", first).WithFix("Keep one."))
		}
		seen[entry.path] = entry.line
		m.checkKeys(entry)
	}
}

// leftovers names whatever has not been taken out of f.
func (m *importer) leftovers(f field) {
	for _, item := range f.items() {
		m.leftovers(item)
	}
	for _, entry := range f.entries() {
		switch {
		case entry.empty():
		case entry.path == "spec" || entry.path == "metadata" || f.path == "spec" && sections[entry.name]:
			m.leftovers(entry)
		default:
			m.leaveOut(entry, "Lemnos has no such setting", "Check its spelling. A Talos setting can be added as a patch.")
		}
	}
}

// sections are the parts of a spec that are read field by field.
var sections = map[string]bool{"controlPlane": true, "workers": true, "talosConfig": true}

// leaveOut says that a field is not carried over, if it holds anything.
func (m *importer) leaveOut(f field, reason, fix string) {
	if !f.empty() {
		m.report(f, diag.Warnf("", "not carried over: %s", reason).WithFix("%s", fix))
	}
}
