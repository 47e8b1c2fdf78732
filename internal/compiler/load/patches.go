package load

import (
	"cmp"
	"errors"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

// patchFile is a file that holds a patch.
type patchFile struct {
	path      string
	content   cluster.Content
	encrypted bool
	// lines maps those of the decrypted text to the file's.
	lines map[int]int
}

func (f *patchFile) line(textLine int) int { return cmp.Or(f.lines[textLine], textLine, 1) }

// patches reads each patch file that the spec refers to, once.
func (l *loader) patches(s *source) map[diag.Path]cluster.Content {
	contents, read := map[diag.Path]cluster.Content{}, map[string]*patchFile{}
	s.cluster.Spec.EachPatch(func(field string, p *v1alpha1.Patch) {
		at := diag.Path(field)
		if s.reported[at.Child("file")] || s.reported[at.Child("inline")] {
			s.reported[at] = true
		}
		if p.File == "" || p.Inline != "" {
			return
		}
		path := s.resolve(p.File)
		if read[path] == nil {
			read[path] = l.readPatch(s, at.Child("file"), path)
		}
		if read[path] == nil {
			s.reported[at] = true
			return
		}
		s.patchFiles[at], contents[at] = read[path], read[path].content
	})
	return contents
}

// readPatch returns nil only if it has reported a problem.
func (l *loader) readPatch(s *source, field diag.Path, path string) *patchFile {
	data, ok := l.readNamed(s, field, path)
	format := sops.FormatOf(path, data)
	if !ok || !l.canOpen(path, format, false) {
		return nil
	}
	f := &patchFile{path: path, content: cluster.Content{Text: string(data)}, encrypted: format != sops.Plain}
	if format == sops.Plain {
		return f
	}
	opened, ok := l.open(path, data)
	switch {
	case !ok:
		return nil
	case opened == nil:
		f.content.Sealed = true
	default:
		f.content, f.lines = cluster.Content{Text: string(opened.Plain), Hidden: opened.Hidden}, opened.Lines
	}
	return f
}

// readNamed reads the file that a field names, or reports why it cannot.
func (l *loader) readNamed(s *source, field diag.Path, path string) ([]byte, bool) {
	data, err := l.read(path)
	if err != nil {
		fix := "Correct the path, which is relative to the cluster file."
		if file := s.fields[field].file; file != s.file {
			fix = "Correct the path, which is relative to " + file + "."
		}
		if strings.HasPrefix(s.fields[field].value.Value, "@") {
			fix = "Remove the @ from the path."
		} else if strings.Contains(s.fields[field].value.Value, `\`) {
			fix = "Write the path with forward slashes."
		}
		l.problems.Add(s.locate(diag.List{unreadable(field, path, err, fix)})...)
	}
	return data, err == nil
}

// canOpen reports a file that SOPS has stored in a format that does not suit its
// use, which is as a whole or as YAML.
func (l *loader) canOpen(path string, format sops.Format, whole bool) bool {
	if format != sops.Lines && (format != sops.Binary || whole) {
		return true
	}
	want := "yaml"
	if whole {
		want = "binary"
	}
	l.problems.Add(diag.Errorf("", "sops went by the file's name, and encrypted it in a format that cannot be used here").
		WithFix("Decrypt it, and encrypt it again with --input-type %s --output-type %[1]s.", want).At(path, 0))
	return false
}

// open decrypts a file. It returns nil for one that is to stay sealed, and
// false if it has reported a problem.
func (l *loader) open(path string, data []byte) (*sops.Opened, bool) {
	if l.NoSecrets {
		return nil, true
	}
	opened, err := sops.Open(data)
	if _, noKey := errors.AsType[*sops.NoKeyError](err); err == nil || noKey && l.NoBundle {
		return opened, true
	}
	l.problems.Add(undecryptable("the file", err).At(path, 0))
	return nil, false
}

func undecryptable(what string, err error) diag.Diagnostic {
	d := diag.Errorf("", "cannot decrypt %s: %v", what, err)
	if _, ok := errors.AsType[*sops.NoKeyError](err); ok {
		return d.WithFix("Set SOPS_AGE_KEY_FILE to a file with the private key. To check the rest without it, use --no-secrets.")
	}
	return d.WithFix(fixDamaged)
}
