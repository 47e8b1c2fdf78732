package load

import (
	"reflect"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// Document is a file of another kind than the cluster file, read as strictly.
type Document struct{ source *source }

// ReadDocument decodes the one document in a file into out, which points to a
// struct with a Spec. A field of the type yaml.Node takes any value. The
// Document is nil if the file could not be decoded at all.
func ReadDocument(path, apiVersion, kind string, out any) (*Document, diag.List) {
	data, err := files.Read(path, yamldoc.MaxSize)
	if err != nil {
		return nil, diag.List{unreadable("", path, err, "Name the "+kind+" file with -f.").At(path, 0)}
	}
	roots, problems := yamldoc.Parse(data)
	switch {
	case len(problems) > 0:
		return nil, diag.List{problems[0].At(path, problems[0].TextLine)}
	case len(roots) == 0:
		return nil, diag.List{diag.Errorf("", "the file is empty").WithFix("Write a %s in it.", kind).At(path, 1)}
	case len(roots) > 1:
		return nil, diag.List{diag.Errorf("", "a second document").WithFix("Keep one %s in a file, and nothing else.", kind).At(path, roots[1].Line)}
	}
	root := roots[0]
	if problems = checkType(path, root, apiVersion, kind); yamldoc.Text(root, "kind") != kind {
		return nil, problems
	}

	target := reflect.ValueOf(out).Elem()
	d := newDecoder(path)
	d.spec = target.FieldByName("Spec").Type()
	d.value("", root.Line, root, target)
	return &Document{d.source}, append(problems, d.problems...)
}

// Locate gives problems their file and line, and drops those that only follow
// from a field that could not be decoded.
func (d *Document) Locate(problems diag.List) diag.List {
	var out diag.List
	for _, problem := range problems {
		if !d.source.isReported(problem.Field) {
			at := d.source.nearest(problem.Field)
			out.Add(problem.At(at.file, at.line))
		}
	}
	return out
}

// Resolve returns the path of a file that the document refers to.
func (d *Document) Resolve(name string) string { return d.source.resolve(name) }
