// Package load reads a cluster file, with its patches and secrets, into the
// engine's model.
//
// It reports every problem that it can find at once, each with a file and line,
// and only reads: it never writes a file, makes secrets or contacts a machine.
package load

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/tmpl"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// DefaultFile is the cluster file that is read when none is named.
const DefaultFile = "cluster.yaml"

// Options says what to load.
type Options struct {
	// Files hold exactly one TalosCluster between them, and any NodePools and HardeningProfiles.
	// The default is DefaultFile.
	Files []string
	// SecretsFile overrides the one that the cluster file names or implies.
	SecretsFile string
	// NoSecrets reads no secrets and uses no key. Placeholders stand in for the
	// secrets and for valuesFrom, and encrypted patches are left out.
	NoSecrets bool
	// NoBundle does without the secrets file alone. Values and patches are
	// decrypted if a key is at hand, and are otherwise as with NoSecrets.
	NoBundle bool
	// MayGenerate does without secrets if the spec leaves them to the operator and
	// there is no file of them.
	MayGenerate bool
	// Fallback, if set, stands in for a secrets file that does not exist, and
	// FallbackRotation then for the file of a rotation.
	Fallback         *secrets.Bundle
	FallbackRotation *secrets.Rotation
	// Edit, if set, changes the spec before it is checked.
	Edit func(*v1alpha1.TalosClusterSpec) error
	// Overlay holds files by absolute path, which are read in place of those on
	// the disk. It lets a project be checked before any of it is written.
	Overlay map[string][]byte
}

// Project is a cluster whose every node renders to a valid config.
type Project struct {
	// Dir is the absolute path of the directory that holds the cluster file.
	Dir string
	// File is the path of the cluster file.
	File    string
	Cluster *cluster.Cluster
	Keys
	// Generated is set if Options.MayGenerate took effect.
	Generated bool
	Renderer  *render.Renderer
	Warnings  diag.List
	// Inputs are the paths of all the files that were read.
	Inputs []string

	source *source
}

// Load reads and checks a project. If the input is at fault, the error is a
// diag.List that holds the warnings too.
func Load(o Options) (*Project, error) {
	if len(o.Files) == 0 {
		o.Files = []string{DefaultFile}
	}
	l := &loader{Options: o}
	src := l.findCluster(o.Files)
	if src == nil {
		return nil, l.problems.Merged()
	}
	if o.Edit != nil {
		if err := o.Edit(&src.cluster.Spec); err != nil {
			return nil, err
		}
	}
	c, problems := cluster.Resolve(&src.cluster, cluster.Inputs{Values: l.values(src), Patches: l.patches(src), Hardening: src.hardeningSpecs()})
	l.problems.Add(src.locate(problems)...)

	var keys Keys
	generated := o.MayGenerate && l.leftToOperator(src)
	if !o.NoSecrets && !o.NoBundle && !generated {
		keys = l.secrets(src, o.SecretsFile, c.CAFingerprint)
	}
	renderer, problems := render.Check(c, keys.Secrets)
	l.problems.Add(src.locate(l.withoutEchoes(c, problems))...)
	if l.valuesUnread {
		l.problems = slices.DeleteFunc(l.problems, tmpl.IsMissing)
	}
	if err := l.problems.Merged().Err(); err != nil {
		return nil, err
	}

	dir, err := filepath.Abs(filepath.Dir(src.file))
	if err != nil {
		return nil, err
	}
	return &Project{
		Dir: dir, File: src.file, Cluster: c, Keys: keys, Generated: generated,
		Renderer: renderer, Warnings: l.problems.Merged(), Inputs: l.inputs, source: src,
	}, nil
}

// loader gathers problems while it reads a project's files.
type loader struct {
	Options

	problems diag.List
	inputs   []string
	// valuesUnread is set if some of valuesFrom could not be read, so that any value may seem to be missing.
	valuesUnread bool
}

// withoutEchoes drops problems in rendered configs that only repeat an error
// already found in the cluster file.
func (l *loader) withoutEchoes(c *cluster.Cluster, rendered diag.List) diag.List {
	if !l.problems.HasErrors() {
		return rendered
	}
	diskUnknown := slices.ContainsFunc(l.problems, func(d diag.Diagnostic) bool {
		return d.Severity == diag.Error && (strings.Contains(string(d.Field), ".install") || strings.Contains(string(d.Field), ".patches"))
	})
	isNode := map[diag.Path]bool{}
	for i := range c.Nodes {
		isNode[c.Nodes[i].Field] = true
	}
	return slices.DeleteFunc(rendered, func(d diag.Diagnostic) bool {
		return isNode[d.Field] || diskUnknown && d.Field == "spec.install"
	})
}

// read returns a file's content as UTF-8 with LF line endings.
func (l *loader) read(path string) ([]byte, error) {
	if data, ok := l.overlaid(path); ok {
		return yamldoc.Normalize(data), nil
	}
	data, err := files.Read(path, yamldoc.MaxSize)
	if err != nil {
		return nil, err
	}
	l.inputs = append(l.inputs, path)
	return yamldoc.Normalize(data), nil
}

func (l *loader) overlaid(path string) ([]byte, bool) {
	absolute, _ := filepath.Abs(path) // Without a working directory, nothing matches.
	data, ok := l.Overlay[absolute]
	return data, ok
}

// unreadable describes a failure to read path, which field refers to.
func unreadable(field diag.Path, path string, err error, fixMissing string) diag.Diagnostic {
	if errors.Is(err, files.ErrTooLarge) {
		d := yamldoc.TooLarge()
		d.Field, d.Message = field, path+" is "+d.Message
		return d
	}
	if errors.Is(err, fs.ErrNotExist) {
		return diag.Errorf(field, "%s does not exist", path).WithFix("%s", fixMissing)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return diag.Errorf(field, "cannot read %s: %v", path, err).WithFix("Name a file that you may read.")
}
