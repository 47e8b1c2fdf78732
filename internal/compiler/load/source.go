package load

import (
	"fmt"
	"path/filepath"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// source is a decoded TalosCluster with the NodePools and HardeningProfiles beside it,
// and where each of their fields was written.
type source struct {
	file      string
	cluster   v1alpha1.TalosCluster
	hardening map[string]*v1alpha1.HardeningProfile
	nodePools []nodePool
	fields    map[diag.Path]position
	// patchFiles maps a patch's field to the file that it was read from.
	patchFiles map[diag.Path]*patchFile
	// values holds what each entry of valuesFrom gave.
	values []map[string]cluster.Value
	// reported holds the fields whose values could not be read. Whatever else
	// seems wrong with them follows from that.
	reported map[diag.Path]bool
}

type position struct {
	file  string
	line  int
	value *yaml.Node
}

// findCluster decodes the one TalosCluster in the files and what is beside it, or returns nil.
func (l *loader) findCluster(paths []string) *source {
	var (
		found           *source
		profiles, pools []position
	)
	for _, path := range paths {
		for _, root := range l.documents(path) {
			switch {
			case isHardening(root):
				l.checkType(path, root, v1alpha1.HardeningProfileKind)
				profiles = append(profiles, position{path, root.Line, root})
			case isNodePool(root):
				l.checkType(path, root, v1alpha1.NodePoolKind)
				pools = append(pools, position{path, root.Line, root})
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
	switch {
	case found != nil:
		l.problems.Add(found.decodeHardening(profiles)...)
		l.problems.Add(found.decodeNodePools(pools)...)
	case l.problems.HasErrors():
	case len(profiles)+len(pools) > 0:
		l.problems.Add(diag.Errorf("", "there is no TalosCluster").WithFix("Name the cluster file too, with another -f.").At(paths[0], 1))
	default:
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
	kind := yamldoc.Text(root, "kind")
	_, near := diag.Closest(kind, []string{v1alpha1.TalosClusterKind})
	if spec, _ := yamldoc.Lookup(root, "spec"); !near && (kind != "" || spec == nil) {
		d := diag.Errorf("kind", "not a TalosCluster").WithFix(`Remove the document, or start from what "lemnos init" writes.`)
		if kind != "" {
			d.Message = fmt.Sprintf("a cluster file cannot hold a %s", kind)
		}
		l.problems.Add(d.At(path, root.Line))
		return false
	}
	l.checkType(path, root, v1alpha1.TalosClusterKind)
	return true
}

func (l *loader) checkType(path string, root *yaml.Node, kind string) {
	l.problems.Add(checkType(path, root, v1alpha1.APIVersion, kind)...)
}

func checkType(path string, root *yaml.Node, apiVersion, kind string) (problems diag.List) {
	for _, f := range []struct{ name, got, want string }{
		{"apiVersion", yamldoc.Text(root, "apiVersion"), apiVersion},
		{"kind", yamldoc.Text(root, "kind"), kind},
	} {
		d := diag.Errorf(diag.Path(f.name), "required").WithFix("Write %s: %s.", f.name, f.want).At(path, root.Line)
		if key, _ := yamldoc.Lookup(root, f.name); key != nil {
			d.Message, d.Line = fmt.Sprintf("unknown value %q", f.got), key.Line
		}
		if f.got != f.want {
			problems.Add(d)
		}
	}
	return problems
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
		d = d.At(s.place(d.Field, d.TextLine))
		d.Field = s.asWritten(d.Field)
		out.Add(d)
	}
	return out
}

// place returns the file and line of a field, or of a line in the patch that it holds.
func (s *source) place(field diag.Path, textLine int) (file string, line int) {
	if f, ok := s.patchFiles[field]; ok {
		return f.path, f.line(textLine)
	}
	inline, ok := s.fields[field.Child("inline")]
	switch {
	case !ok || textLine == 0:
		at := s.nearest(field)
		return at.file, at.line
	case inline.value.Style&yaml.LiteralStyle != 0:
		// Only a literal block keeps its lines, starting below its "|".
		return inline.file, inline.value.Line + textLine
	}
	return inline.file, inline.value.Line
}

func (s *source) isReported(field diag.Path) bool {
	for ; field != ""; field = field.Parent() {
		if s.reported[field] {
			return true
		}
	}
	return false
}

// nearest returns the position of a field, or of the nearest one around it.
func (s *source) nearest(field diag.Path) position {
	for ; field != ""; field = field.Parent() {
		if p, ok := s.fields[field]; ok {
			return p
		}
	}
	return s.fields[""]
}
