package load

import (
	"fmt"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// source is a decoded TalosCluster, and where each of its fields was written.
type source struct {
	file    string
	cluster v1alpha1.TalosCluster
	fields  map[diag.Path]position
	// patchFiles maps a patch's field to the file that it was read from.
	patchFiles map[diag.Path]string
	// reported holds the fields whose values could not be read. Whatever else
	// seems wrong with them follows from that.
	reported map[diag.Path]bool
}

type position struct {
	line  int
	value *yaml.Node
}

// findCluster decodes the one TalosCluster in the files, or returns nil.
func (l *loader) findCluster(paths []string) *source {
	var found *source
	for _, path := range paths {
		for _, root := range l.documents(path) {
			switch {
			case !l.isCluster(path, root):
			case found != nil:
				l.problems.Add(diag.Errorf("", "a second TalosCluster; the first is at %s:%d", found.file, found.fields[""].line).
					WithFix("Work on one cluster at a time.").At(path, root.Line))
			default:
				var problems diag.List
				found, problems = decode(path, root)
				l.problems.Add(problems...)
			}
		}
	}
	if found == nil && !l.problems.HasErrors() {
		l.problems.Add(diag.Errorf("", "the file is empty").WithFix(`Start from what "lemnos init" writes.`).At(paths[0], 1))
	}
	return found
}

func (l *loader) documents(path string) []*yaml.Node {
	data, err := l.read(path)
	if err != nil {
		l.problems.Add(unreadable("", path, err, `Name the cluster file with -f, or create one with "lemnos init".`).At(path, 0))
		return nil
	}
	roots, problems := yamldoc.Parse(data)
	for _, d := range problems {
		l.problems.Add(d.At(path, d.TextLine))
	}
	return roots
}

// isCluster checks a document's apiVersion and kind. It is true also for one
// that was evidently meant as a TalosCluster, so that the rest gets checked.
func (l *loader) isCluster(path string, root *yaml.Node) bool {
	kind, apiVersion := yamldoc.Text(root, "kind"), yamldoc.Text(root, "apiVersion")
	_, near := diag.Closest(kind, []string{v1alpha1.TalosClusterKind})
	if spec, _ := yamldoc.Lookup(root, "spec"); !near && (kind != "" || spec == nil) {
		d := diag.Errorf("kind", "not a TalosCluster").WithFix(`Remove the document, or start from what "lemnos init" writes.`)
		if kind != "" {
			d.Message = fmt.Sprintf("a cluster file cannot hold a %s", kind)
		}
		l.problems.Add(d.At(path, root.Line))
		return false
	}

	for _, f := range []struct{ name, got, want string }{
		{"apiVersion", apiVersion, v1alpha1.APIVersion},
		{"kind", kind, v1alpha1.TalosClusterKind},
	} {
		d := diag.Errorf(diag.Path(f.name), "required").WithFix("Write %s: %s.", f.name, f.want).At(path, root.Line)
		if key, _ := yamldoc.Lookup(root, f.name); key != nil {
			d.Message, d.Line = fmt.Sprintf("unknown value %q", f.got), key.Line
		}
		if f.got != f.want {
			l.problems.Add(d)
		}
	}
	return true
}

// resolve returns the path of a file that the cluster file refers to.
func (s *source) resolve(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(s.file), name)
}

// locate gives problems their file and line, and drops those that only follow
// from a field that has been reported.
func (s *source) locate(problems diag.List) diag.List {
	var out diag.List
	for _, d := range problems {
		if s.isReported(d.Field) {
			continue
		}
		d = d.At(s.file, s.line(d.Field))
		if file, ok := s.patchFiles[d.Field]; ok {
			d = d.At(file, max(d.TextLine, 1))
		} else if inline, ok := s.fields[d.Field.Child("inline")]; ok && d.TextLine > 0 {
			// Only a literal block keeps its lines, starting below its "|".
			if d.Line = inline.value.Line; inline.value.Style&yaml.LiteralStyle != 0 {
				d.Line += d.TextLine
			}
		}
		out.Add(d)
	}
	return out
}

func (s *source) isReported(field diag.Path) bool {
	for ; field != ""; field = field.Parent() {
		if s.reported[field] {
			return true
		}
	}
	return false
}

// line returns the line of a field, or of the nearest one around it.
func (s *source) line(field diag.Path) int {
	for ; field != ""; field = field.Parent() {
		if p, ok := s.fields[field]; ok {
			return p.line
		}
	}
	return s.fields[""].line
}

// inlinePatches replaces each reference to a patch file by the file's content.
func (l *loader) inlinePatches(s *source) {
	texts := map[string]string{}
	eachSettings(&s.cluster.Spec, func(field diag.Path, settings *v1alpha1.MachineSettings) {
		for i := range settings.Patches {
			p, at := &settings.Patches[i], field.Child("patches").Index(i)
			if s.reported[at.Child("file")] || s.reported[at.Child("inline")] {
				s.reported[at] = true
			}
			if p.File == "" || p.Inline != "" {
				continue
			}
			path := s.resolve(p.File)
			if texts[path] == "" {
				texts[path] = l.readPatch(s, at, path)
			}
			if texts[path] == "" {
				s.reported[at] = true
				continue
			}
			s.patchFiles[at] = path
			p.File, p.Inline = "", texts[path]
		}
	})
}

// readPatch returns "" only if it has reported a problem.
func (l *loader) readPatch(s *source, patch diag.Path, path string) string {
	field := patch.Child("file")
	data, err := l.read(path)
	switch {
	case err != nil:
		fix := "Correct the path, which is relative to the cluster file."
		if strings.HasPrefix(s.fields[field].value.Value, "@") {
			fix = "Remove the @ from the path."
		}
		l.problems.Add(s.locate(diag.List{unreadable(field, path, err, fix)})...)
	case sops.IsEncrypted(data):
		l.problems.Add(s.locate(diag.List{
			diag.Errorf(field, "%s is encrypted, and only the secrets file may be", path).WithFix("Name a decrypted copy."),
		})...)
	case len(data) == 0:
		return "\n"
	default:
		return string(data)
	}
	return ""
}

// eachSettings visits every layer of machine settings in a spec.
func eachSettings(spec *v1alpha1.TalosClusterSpec, visit func(diag.Path, *v1alpha1.MachineSettings)) {
	group := func(field diag.Path, settings *v1alpha1.MachineSettings, nodes []v1alpha1.Node) {
		visit(field, settings)
		for i := range nodes {
			visit(field.Child("nodes").Index(i), &nodes[i].MachineSettings)
		}
	}
	visit("spec", &spec.MachineSettings)
	group("spec.controlPlane", &spec.ControlPlane.MachineSettings, spec.ControlPlane.Nodes)
	for i := range spec.Workers {
		group(diag.Path("spec.workers").Index(i), &spec.Workers[i].MachineSettings, spec.Workers[i].Nodes)
	}
}
