package scaffold

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/compiler/schema"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/secrets"
)

// File is a patch or another file that a cluster file refers to.
type File struct {
	// Path is relative to the draft's directory, and stays inside it.
	Path string
	// Data is plain text.
	Data []byte
	// Secret encrypts all of the file as the secrets would be. Without recipients
	// it is written as private plain text, with a warning.
	Secret bool
	// Like is a SOPS file whose recipients this one is encrypted for, even with
	// NoEncrypt. Its rules on what stays readable hold too, unless Secret is set.
	Like []byte
}

// Draft is a project that has not been written yet.
type Draft struct {
	Dir string
	// Cluster is nil to write only the secrets.
	Cluster *v1alpha1.TalosCluster
	Files   []File
	// Secrets is nil if the cluster file names existing ones.
	Secrets *secrets.Bundle
	Encryption
}

// Result is what was written.
type Result struct {
	ClusterFile string `json:"clusterFile,omitempty"`
	// SecretsFile and Encrypted describe the secrets, if they were written.
	SecretsFile   string `json:"secretsFile,omitempty"`
	Encrypted     bool   `json:"encrypted"`
	CAFingerprint string `json:"caFingerprint,omitempty"`
	// Files are the paths of all the new files.
	Files    []string  `json:"files"`
	Warnings diag.List `json:"diagnostics,omitempty"`
}

// Check reports what would stop Write whatever the content is: a file in the
// way, or a bad recipient. It lets a caller fail before it does slow work.
func (d *Draft) Check(withSecrets bool) diag.List {
	var paths []string
	if d.Cluster != nil {
		paths = append(paths, d.path(load.DefaultFile))
	}
	if withSecrets {
		paths = append(paths, d.secretsPaths()...)
	}
	var problems diag.List
	for _, f := range d.Files {
		if !filepath.IsLocal(f.Path) {
			problems.Add(diag.Errorf("", "%q is outside the project's directory", f.Path).WithFix("Use a plain file name."))
			continue
		}
		paths = append(paths, d.path(f.Path))
	}

	seen := map[string]bool{}
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil {
			problems.Add(diag.Errorf("", "already exists, and Lemnos never overwrites a project's files").
				WithFix("Choose another directory with --dir.").At(path, 0))
		} else if seen[path] {
			problems.Add(diag.Errorf("", "two files would be written here").WithFix("Rename the source of one.").At(path, 0))
		}
		seen[path] = true
	}
	_, _, encryption := d.secretsPolicy()
	return append(problems, encryption...)
}

// Load reads and checks the project as if it had been written, and writes nothing.
func (d *Draft) Load() (*load.Project, error) {
	if d.Cluster == nil {
		return nil, errors.New("the draft has no cluster to load")
	}
	text, err := d.clusterFile()
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(d.Dir)
	if err != nil {
		return nil, fmt.Errorf("find the directory: %w", err)
	}
	o := load.Options{
		Files:   []string{d.path(load.DefaultFile)},
		Overlay: map[string][]byte{filepath.Join(dir, load.DefaultFile): text},
	}
	for _, f := range d.Files {
		o.Overlay[filepath.Join(dir, f.Path)] = f.Data
	}
	if d.Secrets != nil {
		o.SecretsFile = filepath.Join(dir, load.PlainSecretsFile)
		if o.Overlay[o.SecretsFile], err = d.Secrets.Marshal(); err != nil {
			return nil, err
		}
	}
	return load.Load(o)
}

// Write writes every file or none, and does not check the cluster: Load does.
// If the draft is at fault, or a file is in the way, the error is a diag.List.
func (d *Draft) Write(now time.Time) (*Result, error) {
	if err := d.Check(d.Secrets != nil).Err(); err != nil {
		return nil, err
	}
	r := &Result{}
	outputs, err := d.sealAll(r, now)
	if err != nil {
		return nil, err
	}
	if d.Cluster != nil {
		text, err := d.clusterFile()
		if err != nil {
			return nil, err
		}
		r.ClusterFile, r.CAFingerprint = d.path(load.DefaultFile), cmp.Or(r.CAFingerprint, d.Cluster.Spec.CAFingerprint)
		// The schema may serve another cluster file already, or be of a newer Lemnos.
		if _, err := os.Lstat(d.path(schema.FileName)); err != nil {
			outputs = append(outputs, output{d.path(schema.FileName), []byte(schema.JSON), files.Public})
		}
		// It goes last, so that a killed run leaves no cluster file without its parts.
		outputs = append(outputs, output{r.ClusterFile, text, files.Public})
	}
	if err := createAll(outputs); err != nil {
		return nil, err
	}
	for _, o := range outputs {
		r.Files = append(r.Files, o.path)
	}
	return r, nil
}

func (d *Draft) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(d.Dir, name)
}

// clusterFile returns the text of the cluster file, pinned to the new secrets.
func (d *Draft) clusterFile() ([]byte, error) {
	tc := *d.Cluster
	tc.APIVersion, tc.Kind = v1alpha1.APIVersion, v1alpha1.TalosClusterKind
	if d.Secrets != nil && tc.Spec.CAFingerprint == "" {
		tc.Spec.CAFingerprint = d.Secrets.Fingerprint()
	}
	return Format(&tc)
}
