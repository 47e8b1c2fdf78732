package talhelper

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/sops"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// position is a place in the talhelper project.
type position struct {
	file  string
	line  int
	field diag.Path
}

func (p position) errorf(format string, args ...any) diag.Diagnostic {
	return diag.Errorf(p.field, format, args...).At(p.file, p.line)
}

func (p position) warnf(format string, args ...any) diag.Diagnostic {
	return diag.Warnf(p.field, format, args...).At(p.file, p.line)
}

// down returns the position of a line of the text that starts at p.
func (p position) down(line int) position {
	p.line = max(p.line, 1) + max(line, 1) - 1
	return p
}

// locate places the problems of the text that starts at p.
func (p position) locate(problems diag.List) diag.List {
	for i, d := range problems {
		d.Field = p.field
		problems[i] = d.At(p.file, p.down(d.TextLine).line)
	}
	return problems
}

// file is one of the project's files.
type file struct {
	path string
	// stored is the content on the disk, and text the same once decrypted.
	stored    []byte
	text      string
	encrypted bool
	// hidden holds the values that were encrypted.
	hidden []string
}

func (f *file) start() position { return position{file: f.path} }

// read returns a file that from refers to, or reports why not and returns nil.
func (im *importer) read(path string, from position) *file {
	if f, ok := im.files[path]; ok {
		return f
	}
	f, err := open(path)
	if err != nil {
		im.Add(unreadable(path, err, from))
		f = nil
	} else {
		im.hidden = append(im.hidden, f.hidden...)
	}
	im.files[path] = f
	return f
}

var (
	sopsDotenv   = regexp.MustCompile(`(?m)^(sops_)?mac *= *ENC\[`)
	errSOPSStore = errors.New("it is encrypted in the dotenv or INI form of SOPS, and Lemnos reads only YAML")
)

func open(path string) (*file, error) {
	data, err := files.Read(path, yamldoc.MaxSize)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, stored: data, text: string(yamldoc.Normalize(data)), encrypted: sops.IsEncrypted(data)}
	if !f.encrypted {
		if sopsDotenv.MatchString(f.text) {
			return nil, errSOPSStore
		}
		return f, nil
	}
	opened, err := sops.Open(data)
	if err != nil {
		return nil, err
	}
	f.text, f.hidden = string(opened.Plain), opened.Hidden
	return f, nil
}

func unreadable(path string, err error, from position) diag.Diagnostic {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	fix := "Name a file that you may read."
	switch _, noKey := errors.AsType[*sops.NoKeyError](err); {
	case errors.Is(err, fs.ErrNotExist):
		return from.errorf("%s does not exist", path).WithFix("Restore it, or correct the name.")
	case noKey:
		fix = "Set SOPS_AGE_KEY_FILE to a file with the private key. The import needs the values to check its result."
	case errors.Is(err, sops.ErrDamaged):
		fix = "Restore it from version control."
	case errors.Is(err, errSOPSStore):
		fix = "Encrypt the same values as a YAML file."
	}
	return from.errorf("cannot read %s: %v", path, err).WithFix("%s", fix)
}

// beside resolves a path as talhelper does, from the directory of its config.
func (im *importer) beside(path string) string {
	if path = strings.TrimSpace(path); filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(im.File), path)
}

// relative returns how the cluster file refers to path.
func (im *importer) relative(path string) string {
	to, _ := filepath.Abs(path) // Without a working directory, nothing was read.
	from, _ := filepath.Abs(im.Dir)
	if rel, err := filepath.Rel(from, to); err == nil {
		return filepath.ToSlash(rel)
	}
	return to
}
