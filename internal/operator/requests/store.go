package requests

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// useStore notes the request's store, and finds the set that it restores. Its
// executor verifies that in full.
func (p *planning) useStore(ctx context.Context, config *engine.Config) (err error) {
	if p.intent.Storage == nil {
		return nil
	}
	claim, earlier := p.desired.Store.Claim, cmp.Or(p.status.Backup, &v1alpha1.BackupStatus{})
	noted := &v1alpha1.BackupStatus{Store: config.Cluster.Backup.Store, Durable: claim == ""}
	if p.status.Backup = noted; claim != "" {
		noted.Store = "persistentvolumeclaim/" + claim
	}
	switch {
	case claim != "" && p.Inline:
		return refuse(v1alpha1.ReasonRefused, "spec.volume: only a Job can mount a volume, and this operator carries out its runs inline.")
	case p.intent.Source == nil:
		return nil
	}
	// A restore that is planned again keeps to its set.
	if noted.ID = cmp.Or(earlier.ID, p.intent.Source.BackupID); claim != "" {
		config.Source, p.blind = &engine.Source{Source: plan.Source{Name: noted.ID}}, p.intent.Operation == v1alpha1.OperationRestoreConfigs
		return nil
	}

	config.Source, err = p.outline(ctx, noted.ID)
	final := []error{backup.ErrNoSet, backup.ErrNoKey, backup.ErrDamaged, backup.ErrLaterFormat}
	switch {
	case err == nil:
		noted.ID = config.Source.Name
		return nil
	case slices.ContainsFunc(final, func(cause error) bool { return errors.Is(err, cause) }) || errors.As(err, new(*refusal)):
		return refuse(v1alpha1.ReasonReferenceMissing, "There is nothing to restore: %v.", err)
	}
	return condition.Waiting(v1alpha1.ReasonReferenceMissing, "The store %s cannot be read: %v.", noted.Store, err)
}

func (p *planning) outline(ctx context.Context, id string) (*engine.Source, error) {
	repository, err := executor.Repository(p.desired.Cluster, p.desired.Store)
	if err != nil {
		return nil, err
	}
	set, err := executor.OpenSet(ctx, repository, p.intent.Operation, id)
	if err != nil {
		return nil, err
	}
	read := engine.Outline
	if p.intent.Operation == v1alpha1.OperationRestoreConfigs {
		read = engine.StageConfigs
	}
	source, err := read(ctx, set)
	if err != nil {
		return nil, refuse(v1alpha1.ReasonReferenceMissing, "%v", err)
	}
	return source, nil
}
