package backup

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/secrets"
)

// Latest stands for the ID of the newest suitable set that has a manifest.
const Latest = "latest"

// Set is an opened set, whose manifest, configs and secrets have been checked. Its
// database is checked when it is staged or extracted.
type Set struct {
	Manifest *Manifest

	repository *Repository
	// files is a function so that printing a Set shows no secret.
	files func(name string) []byte
}

// Open opens the set with an ID, or with "" or Latest the newest Regular one. If
// that is damaged it fails, and never takes an older one instead.
func (r *Repository) Open(ctx context.Context, id string) (*Set, error) {
	return r.openChosen(ctx, id, "with an etcd snapshot", func(e *Entry) bool { return e.Kind == Regular })
}

// OpenConfigs is Open, but its latest is the newest Regular or Configs set that
// holds a machine config.
func (r *Repository) OpenConfigs(ctx context.Context, id string) (*Set, error) {
	return r.openChosen(ctx, id, "with machine configs", func(e *Entry) bool {
		if e.Kind != Regular {
			return e.Kind == Configs
		}
		// One that cannot be told is chosen, and fails to open.
		m, err := r.manifest(ctx, e)
		return err != nil || m.HasConfigs()
	})
}

// openChosen opens a set by ID, or the newest that suits, which want describes.
func (r *Repository) openChosen(ctx context.Context, id, want string, suits func(*Entry) bool) (*Set, error) {
	e, err := r.choose(ctx, id, want, suits)
	if err != nil {
		return nil, err
	}
	s, err := r.open(ctx, e)
	if err != nil {
		return nil, fmt.Errorf("backup %s: %w", e.ID, err)
	}
	return s, nil
}

func (r *Repository) choose(ctx context.Context, id, want string, suits func(*Entry) bool) (*Entry, error) {
	entries, err := r.find(ctx)
	if err != nil {
		return nil, err
	}
	where := "in " + r.Store.String()
	if r.Cluster != "" {
		where = "of " + r.Cluster + " " + where
	}

	latest := id == "" || id == Latest
	entries = slices.DeleteFunc(entries, func(e Entry) bool { return !latest && e.ID != id })
	var clusters []string
	for _, e := range entries {
		clusters = append(clusters, e.Cluster)
	}
	if clusters = slices.Compact(clusters); len(clusters) > 1 {
		return nil, &AmbiguousError{Clusters: clusters}
	}

	for _, e := range slices.Backward(entries) {
		switch {
		case e.hasManifest() && (!latest || suits(&e)):
			return &e, nil
		case !latest:
			return nil, fmt.Errorf("%w %s %s: it has no manifest, so it failed or is still being written", ErrNoSet, id, where)
		}
	}
	if latest && slices.ContainsFunc(entries, func(e Entry) bool { return e.hasManifest() && e.Kind != Salvage }) {
		return nil, fmt.Errorf("%w %s %s", ErrNoSet, want, where)
	} else if latest {
		return nil, fmt.Errorf("%w %s", ErrNoSet, where)
	}
	return nil, fmt.Errorf("%w %q %s", ErrNoSet, id, where)
}

// AmbiguousError means that a repository must name its cluster to open a set.
type AmbiguousError struct{ Clusters []string }

func (e *AmbiguousError) Error() string {
	return "the store has backups of several clusters: " + strings.Join(e.Clusters, ", ")
}

func (r *Repository) open(ctx context.Context, e *Entry) (*Set, error) {
	m, err := r.manifest(ctx, e)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	err = r.fetch(ctx, m, archiveObject, m.Archive, func(stored io.Reader) error {
		return r.unseal(m, archiveObject, stored, &packed, maxArchiveSize)
	})
	if err != nil {
		return nil, err
	}
	files, err := unpack(packed.Bytes(), m)
	if err != nil {
		return nil, err
	}
	return &Set{Manifest: m, repository: r, files: func(name string) []byte { return bytes.Clone(files[name]) }}, nil
}

// Secrets returns the cluster's secrets as they were, or nil if the set has none.
func (s *Set) Secrets(context.Context) (*secrets.Bundle, error) {
	if !s.Manifest.HasSecrets {
		return nil, nil
	}
	bundle, err := secrets.Parse(s.files(secretsFile))
	if err != nil {
		return nil, s.failure(damaged("its secrets: %v", err))
	}
	if FingerprintsOf(bundle) != s.Manifest.CAs {
		return nil, s.failure(damaged("its secrets are not those that its manifest names"))
	}
	return bundle, nil
}

// Rotation returns the rotation that was under way, or nil if none was.
func (s *Set) Rotation() (*secrets.Rotation, error) {
	if s.Manifest.Rotating == "" {
		return nil, nil
	}
	r, err := secrets.ParseRotation(s.files(rotationFile))
	if err != nil {
		return nil, s.failure(damaged("its rotation: %v", err))
	}
	return r, nil
}

// Configs returns the machine configs by node, without those that could not be read.
func (s *Set) Configs(context.Context) (map[string][]byte, error) {
	configs := map[string][]byte{}
	for _, n := range s.Manifest.Nodes {
		if n.HasConfig {
			configs[n.Name] = s.files(configFile(n.Name))
		}
	}
	return configs, nil
}

// download writes the database to w, which must be thrown away after an error.
func (s *Set) download(ctx context.Context, w io.Writer) error {
	r, m, d := s.repository, s.Manifest, newDigest()
	err := r.fetch(ctx, m, databaseObject, m.Database, func(stored io.Reader) error {
		return r.unseal(m, databaseObject, stored, io.MultiWriter(w, d), m.Snapshot.Size)
	})
	if err != nil {
		return err
	}
	switch sum, err := d.finish(m.Raw); {
	case sum != m.Snapshot:
		return damaged("the database is not the one that the manifest names")
	case err != nil:
		return damaged("the database: %v", err)
	}
	return nil
}

func (s *Set) failure(err error) error { return fmt.Errorf("backup %s: %w", s.Manifest.ID, err) }
