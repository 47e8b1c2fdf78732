package engine

import (
	"context"
	"errors"
	"fmt"
	"io"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/talos"
)

// Backups takes new backup sets, as a backup.Repository does.
type Backups interface {
	Write(ctx context.Context, contents backup.Contents) (*backup.Manifest, error)
}

// KeyStore is where a front end keeps the cluster's secrets. Each method is safe
// to repeat, and durable when it returns.
type KeyStore interface {
	// Stage keeps a rotation, so that a later run is given it again.
	Stage(r *secrets.Rotation) error
	// Promote makes the rotation's new keys the cluster's secrets.
	Promote(r *secrets.Rotation) error
	// Drop forgets the rotation, once it has seen that the secrets are its new keys.
	Drop(r *secrets.Rotation) error
}

// Source is a backup that has been verified, ready to be restored.
type Source struct {
	plan.Source

	// Snapshot is nil for a restore of machine configs.
	Snapshot *backup.Snapshot
}

// Close frees the copy of the snapshot.
func (s *Source) Close() {
	if s != nil && s.Snapshot != nil {
		_ = s.Snapshot.Close() // It was only read, and has no name.
	}
}

// StageSet runs the restore drill on a set. From then on the restore does not
// depend on the store.
func StageSet(ctx context.Context, set *backup.Set, current *secrets.Bundle) (*Source, error) {
	s, err := describeSet(ctx, set)
	if err != nil {
		return nil, err
	}
	return s.with(set.Stage(ctx, current))
}

// Outline describes a set for a plan, without fetching its database.
func Outline(ctx context.Context, set *backup.Set) (*Source, error) {
	s, err := describeSet(ctx, set)
	if err == nil {
		s.SHA256, s.ClusterUID, s.Raw = set.Manifest.Snapshot.SHA256, set.Manifest.ClusterUID, set.Manifest.Raw
	}
	return s, err
}

// StageFile runs the restore drill on a file from `talosctl etcd snapshot`.
func StageFile(ctx context.Context, path string, current *secrets.Bundle) (*Source, error) {
	return (&Source{Source: plan.Source{Name: path}}).with(backup.StageFile(ctx, path, current))
}

func (s *Source) with(snapshot *backup.Snapshot, err error) (*Source, error) {
	if err != nil {
		return nil, err
	}
	s.Snapshot, s.SHA256, s.ClusterUID, s.Raw = snapshot, snapshot.SHA256, snapshot.ClusterUID, snapshot.Raw
	return s, nil
}

// StageConfigs reads the machine configs of a set.
func StageConfigs(ctx context.Context, set *backup.Set) (*Source, error) {
	s, err := describeSet(ctx, set)
	if err != nil {
		return nil, err
	}
	texts, err := set.Configs(ctx)
	if err != nil {
		return nil, err
	}
	if len(texts) == 0 {
		return nil, fmt.Errorf("the set %s holds no machine configs", s.Name)
	}
	s.Configs = make(map[string]*machineconfig.Config, len(texts))
	for node, text := range texts {
		if s.Configs[node], err = machineconfig.Parse(text); err != nil {
			return nil, fmt.Errorf("the config of %s in the set %s: %w", node, s.Name, err)
		}
	}
	return s, nil
}

func describeSet(ctx context.Context, set *backup.Set) (s *Source, err error) {
	s = &Source{Source: plan.Source{Name: set.Manifest.ID, Time: set.Manifest.Time}}
	for _, n := range set.Manifest.Nodes {
		if n.Name == set.Manifest.Member {
			s.Talos, s.Kubernetes = n.Talos, n.Kubernetes
		}
	}
	s.Secrets, err = set.Secrets(ctx)
	return s, err
}

// backUp writes a set, and streams a member's database into it unless it is of configs only.
func (c caller) backUp(ctx context.Context, request call.Backup) error {
	if c.Backups == nil {
		return fmt.Errorf("%w: there is no store to write to", call.ErrRejected)
	}
	contents := backup.Contents{
		Kind: backup.Regular, Secrets: c.Secrets, Member: request.Member,
		EtcdVersion: request.Etcd.Version, Revision: request.Revision, RaftIndex: request.Etcd.RaftIndex, ClusterUID: request.ClusterUID,
	}
	if c.Rotation != nil && c.Rotation.Staged && c.Secrets != nil {
		contents.Rotation = c.Rotation.Rotation
	}
	for _, n := range request.Nodes {
		node := backup.Node{Name: n.Name, ControlPlane: n.ControlPlane, Talos: n.Talos, Kubernetes: n.Kubernetes}
		if n.Config != nil {
			node.Config = n.Config.Bytes()
		}
		contents.Nodes = append(contents.Nodes, node)
	}
	if request.ConfigsOnly {
		contents.Kind, contents.Time = backup.Configs, c.Clock.Now()
		_, err := c.Backups.Write(ctx, contents)
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("%w: %w", call.ErrRejected, err)
		}
		return err
	}

	var storeErr error
	download := func(raw bool) error {
		return c.machines.Download(ctx, request.Target, raw, func(database io.Reader) error {
			contents.Time, contents.Raw, contents.Database = c.Clock.Now(), raw, database
			_, err := c.Backups.Write(ctx, contents)
			if err != nil && ctx.Err() == nil && !errors.Is(err, backup.ErrSnapshot) {
				storeErr = fmt.Errorf("%w: %w", call.ErrRejected, err)
				return storeErr
			}
			return err
		})
	}
	if !request.Salvage {
		return download(false)
	}

	// A snapshot is consistent and a copy may not be, but the call for one hangs
	// while etcd does not run, and fails when it is corrupt.
	if contents.Kind = backup.Salvage; request.Etcd.ID != 0 {
		if err := download(false); err == nil || storeErr != nil {
			return err
		}
	}
	if err := download(true); !errors.Is(err, talos.ErrNoDatabase) {
		return err
	}
	return nil
}

func (c caller) storeKeys(request call.StoreKeys) (err error) {
	switch request {
	case call.StageKeys:
		err = c.Keys.Stage(c.Rotation.Rotation)
	case call.PromoteKeys:
		err = c.Keys.Promote(c.Rotation.Rotation)
	case call.DropKeys:
		err = c.Keys.Drop(c.Rotation.Rotation)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", call.ErrRejected, err)
	}
	return nil
}
