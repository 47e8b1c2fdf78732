package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/store"
	"lemnos.dev/lemnos/internal/store/s3"
)

// VolumeDir is where a Job has the volume that is its store.
const VolumeDir = "/var/lib/lemnos/backups"

// StoreAccess opens the store that a spec's backup names.
type StoreAccess struct {
	AccessKeyID     string `json:"accessKeyID,omitempty"`
	SecretAccessKey string `json:"secretAccessKey,omitempty"`
	CA              string `json:"ca,omitempty"`
	// Claim is set for a store on a volume, which takes no keys.
	Claim string `json:"claim,omitempty"`
	// Shared is set for the operator's default store, whose keys open every cluster's backups.
	Shared bool `json:"shared,omitempty"`
	// Series names the schedule whose sets these are.
	Series string `json:"series,omitempty"`
	// AgeKeys open the set that is restored.
	AgeKeys string `json:"ageKeys,omitempty"`
}

// Repository returns where a cluster's backups go, or nil. It uses the given keys
// alone, and nothing from this process's files or environment.
func Repository(c *cluster.Cluster, access *StoreAccess) (*backup.Repository, error) {
	if c.Backup.Store == "" {
		return nil, nil
	}
	bucket, prefix, err := cluster.ParseStore(c.Backup.Store)
	if err != nil || access == nil || bucket == "" && access.Claim == "" {
		return nil, errors.New("the operator's store must be s3://BUCKET/PREFIX, with credentials in s3.secretRef")
	}
	r := &backup.Repository{
		Store: store.Dir(VolumeDir), Cluster: c.Name, Series: access.Series,
		Recipients: c.Backup.Recipients, Unencrypted: c.Backup.Unencrypted, Identities: backup.ParseIdentities(access.AgeKeys),
	}
	if settings := c.Backup.S3; access.Claim == "" {
		r.Store, err = s3.New(s3.Options{
			Bucket: bucket, Prefix: prefix, Endpoint: settings.Endpoint, Region: settings.Region, PathStyle: settings.PathStyle,
			CA: access.CA, Keys: &s3.Keys{AccessKeyID: access.AccessKeyID, SecretAccessKey: access.SecretAccessKey},
		})
	}
	return r, err
}

// OpenSet opens the set that an operation restores. Without an ID that is the latest.
func OpenSet(ctx context.Context, r *backup.Repository, operation v1alpha1.Operation, id string) (*backup.Set, error) {
	if operation == v1alpha1.OperationRestoreConfigs {
		return r.OpenConfigs(ctx, id)
	}
	return r.Open(ctx, id)
}

// stage verifies the set that the work restores, if it restores one.
func stage(ctx context.Context, w *Work, r *backup.Repository, current *secrets.Bundle) (*engine.Source, error) {
	if w.BackupID == "" {
		return nil, nil
	}
	set, err := OpenSet(ctx, r, w.Operation, w.BackupID)
	if err != nil {
		return nil, err
	}
	if w.Operation == v1alpha1.OperationRestoreConfigs {
		return engine.StageConfigs(ctx, set)
	}
	// What the survivors hold is encrypted as the set is, unless something else was chosen.
	if len(r.Recipients) == 0 && !r.Unencrypted {
		r.Recipients, r.Unencrypted = set.Manifest.Recipients, !set.Manifest.Encrypted()
	}
	return engine.StageSet(ctx, set, current)
}

// lastSet remembers what it has written.
type lastSet struct {
	*backup.Repository

	written *backup.Manifest
}

func (l *lastSet) Write(ctx context.Context, contents backup.Contents) (_ *backup.Manifest, err error) {
	l.written, err = l.Repository.Write(ctx, contents)
	return l.written, err
}

// prune applies the retention, and says what went wrong. The new set is good all the same.
func (l *lastSet) prune(ctx context.Context, keep cluster.Retention) (warning string) {
	if _, err := l.Prune(ctx, l.written, backup.Retention(keep), time.Now()); err != nil {
		return fmt.Sprintf(" Old sets could not be removed: %v.", err)
	}
	return ""
}
