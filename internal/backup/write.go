package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"filippo.io/age"
)

// cleanupTime is how long a failed Write spends on removing what it has stored.
const cleanupTime = 10 * time.Second

// CheckWritable reports what would make Write refuse any contents. It does no I/O.
func (r *Repository) CheckWritable() error {
	recipients, err := r.recipients()
	if err == nil && len(recipients) > 0 {
		// age refuses to mix post-quantum keys with others.
		_, err = age.Encrypt(io.Discard, recipients...)
	}
	return err
}

// Write stores a new set. It has checked the snapshot's own SHA-256 when it
// succeeds, and leaves nothing that looks like a good set when it fails. Errors
// that c.Database caused wrap ErrSnapshot.
func (r *Repository) Write(ctx context.Context, c Contents) (*Manifest, error) {
	recipients, err := r.recipients()
	if err != nil {
		return nil, err
	}
	m := r.describe(&c)
	if err := m.check(); err != nil {
		return nil, fmt.Errorf("describe the backup: %w", err)
	}
	files, err := newArchive(&c)
	if err != nil {
		return nil, err
	}

	if m.HasDatabase() {
		database := &arrival{source: c.Database, raw: c.Raw, digest: newDigest()}
		if m.Database, err = r.put(ctx, m, databaseObject, database, recipients); err != nil {
			if errors.Is(database.err, ErrSnapshot) && ctx.Err() == nil {
				return nil, database.err
			}
			return nil, r.abandon(ctx, m, err, databaseObject)
		}
		m.Snapshot = database.checksum
	}

	packed, err := files.pack(m)
	if err == nil {
		m.Archive, err = r.put(ctx, m, archiveObject, packed, recipients)
	}
	if err != nil {
		return nil, r.abandon(ctx, m, err, archiveObject, databaseObject)
	}

	data, err := m.encode()
	if err == nil {
		err = r.Store.Put(ctx, m.key(manifestObject), bytes.NewReader(data))
	}
	if err != nil {
		return nil, r.abandon(ctx, m, err, manifestObject, archiveObject, databaseObject)
	}
	return m, nil
}

func (r *Repository) describe(c *Contents) *Manifest {
	kind, at := cmp.Or(c.Kind, Regular), c.Time.UTC().Truncate(time.Millisecond)
	m := &Manifest{
		Format: Format, ID: newID(at, kind), Cluster: r.Cluster, Kind: kind, Time: at, Series: r.Series, ClusterUID: c.ClusterUID,
		Member: c.Member, EtcdVersion: c.EtcdVersion, Revision: c.Revision, RaftIndex: c.RaftIndex, Raw: c.Raw,
		HasSecrets: c.Secrets != nil, CAs: FingerprintsOf(c.Secrets), Nodes: []NodeRecord{}, Recipients: slices.Clone(r.Recipients),
	}
	if c.Rotation != nil {
		m.Rotating = c.Rotation.Key
	}
	for _, n := range c.Nodes {
		record := NodeRecord{Name: n.Name, Role: RoleWorker, Talos: n.Talos, Kubernetes: n.Kubernetes, HasConfig: n.Config != nil}
		if n.ControlPlane {
			record.Role = RoleControlPlane
		}
		m.Nodes = append(m.Nodes, record)
	}
	return m
}

// abandon removes the objects of a failed set, and returns the error to report. It
// stops at the first that will not go, since a manifest whose reply was lost may
// stand, and must then keep its objects. Prune removes the rest in time.
func (r *Repository) abandon(ctx context.Context, m *Manifest, cause error, objects ...string) error {
	if ctx.Err() != nil {
		cause = context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	for _, name := range objects {
		if r.Store.Delete(ctx, m.key(name)) != nil {
			break
		}
	}
	return fmt.Errorf("store the backup: %w", cause)
}
