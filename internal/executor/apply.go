package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/store/s3"
)

var requests = map[v1alpha1.Operation]plan.Action{
	v1alpha1.OperationApply: "", v1alpha1.OperationSnapshot: plan.Backup, v1alpha1.OperationDefragment: plan.Defragment,
}

// apply gives the work to the engine.
func (x *Executor) apply(ctx context.Context, w *Work, holder string, options run.Options) (result run.Result, err error) {
	config, err := x.configure(w)
	if err != nil {
		return result, err
	}
	repository, err := Repository(config.Cluster, w.Store)
	if err != nil {
		return result, err
	}
	sets := &lastSet{Repository: repository}
	if config.Holder = holder; repository != nil {
		config.Backups = sets
	}

	e, err := engine.New(ctx, config)
	if err != nil {
		return result, err
	}
	defer e.Close()
	if result, err = e.Apply(ctx, options); err == nil && sets.written != nil && w.Operation == v1alpha1.OperationSnapshot {
		_, err = repository.Prune(ctx, sets.written, backup.Retention(config.Cluster.Backup.Retention), time.Now())
	}
	return result, err
}

func (x *Executor) configure(w *Work) (config engine.Config, err error) {
	action, known := requests[w.Operation]
	if !known {
		return config, fmt.Errorf("there is no operation %q", w.Operation)
	}
	c, problems := cluster.Resolve(&v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Name: w.Cluster}, Spec: w.Spec}, w.Inputs)
	if err := problems.Err(); err != nil {
		return config, err
	}
	config = engine.Config{
		Cluster: c, Options: plan.Options{Request: plan.Request{Action: action}}, Operator: &plan.Operator{Manager: w.Manager, Awaited: w.Awaited}, OwnPod: x.PodUID,
		Journal: &Journal{ConfigMaps: x.ConfigMaps, ReadOnly: !NeedsSecrets(w.Operation)},
	}
	for _, entry := range w.Allow {
		allowance, err := plan.ParseAllowance(entry)
		if err != nil {
			return config, err
		}
		config.Options.Allow = append(config.Options.Allow, allowance)
	}
	if NeedsSecrets(w.Operation) {
		config.Secrets, err = secrets.Parse(w.Secrets)
	} else {
		config.Access, err = x.access()
	}
	return config, err
}

// Repository returns where a cluster's backups go, or nil. It uses the given keys
// alone, and nothing from this process's files or environment.
func Repository(c *cluster.Cluster, access *StoreAccess) (*backup.Repository, error) {
	if c.Backup.Store == "" {
		return nil, nil
	}
	bucket, prefix, err := cluster.ParseStore(c.Backup.Store)
	if err != nil || bucket == "" || access == nil {
		return nil, errors.New("the operator's store must be s3://BUCKET/PREFIX, with credentials in s3.secretRef")
	}
	settings := c.Backup.S3
	store, err := s3.New(s3.Options{
		Bucket: bucket, Prefix: prefix, Endpoint: settings.Endpoint, Region: settings.Region, PathStyle: settings.PathStyle,
		CA: access.CA, Keys: &s3.Keys{AccessKeyID: access.AccessKeyID, SecretAccessKey: access.SecretAccessKey},
	})
	if err != nil {
		return nil, err
	}
	r := &backup.Repository{Store: store, Cluster: c.Name, Recipients: c.Backup.Recipients, Unencrypted: c.Backup.Unencrypted}
	return r, r.CheckWritable()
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
