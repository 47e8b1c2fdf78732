package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// restoration is one run of restore.
type restoration struct {
	*app
	*restoreOptions

	target *target
	// set is nil for a file.
	set *backup.Set
	// source is nil if an interrupted restore goes on without its backup.
	source  *engine.Source
	salvage *backup.Repository
	// bare is set if the survivors' data lies unencrypted beside a snapshot,
	// without anybody having chosen that, and so must hold no more than it does.
	bare bool
}

// prepare finds what to restore, and verifies it.
func (r *restoration) prepare(ctx context.Context) (err error) {
	// The secrets file may be among what was lost.
	bare := *r.project
	bare.NoBundle = true
	project, err := load.Load(bare)
	if err != nil {
		return err
	}
	// A journal that cannot be read is the run's to report.
	local, _ := r.dirOf(project).Read()
	unfinished := local.Current.Restore
	resumes := unfinished.Open() && !r.configs && r.id == "" && r.file == ""
	if resumes {
		if err := r.resume(ctx, project, unfinished); err != nil {
			return err
		}
	}

	err = r.stage(ctx, project)
	// Once etcd has the snapshot, the rest needs no store.
	if err != nil && resumes && unfinished.Stage == journal.Recovering {
		fmt.Fprintf(r.Err, "warning: %v\n", err)
		r.target, err = r.loadTarget(r.liveOptions)
	}
	return err
}

// resume chooses the backup of a restore that began here, unless a later backup
// shows that the cluster has lived on since.
func (r *restoration) resume(ctx context.Context, project *load.Project, unfinished journal.Restore) error {
	began := unfinished.Began.Format(time.RFC3339)
	// The store may be gone, or never have been named.
	if repository, err := r.repository(r.store, project); err == nil {
		entries, _ := repository.List(ctx)
		for _, e := range slices.Backward(entries) {
			if e.State == backup.Complete && e.Kind == backup.Regular && e.Time.After(unfinished.Began) {
				return fmt.Errorf("a restore from %s began here at %s and was not seen to end, but the backup %s was made since: name the one that you mean", unfinished.Backup, began, e.ID)
			}
		}
	}
	fmt.Fprintf(r.Err, "Going on with the restore from %s, which began at %s.\n", unfinished.Backup, began)
	if filepath.IsAbs(unfinished.Backup) {
		r.file = unfinished.Backup
	} else {
		r.id = unfinished.Backup
	}
	return nil
}

func (r *restoration) stage(ctx context.Context, project *load.Project) (err error) {
	if r.file == "" && (r.id != "" || !r.fromSurvivors) {
		if err := r.openSet(ctx, project); err != nil {
			return err
		}
	}
	if r.target, err = r.loadTarget(r.liveOptions); err != nil {
		return err
	}

	switch current := r.target.project.Secrets; {
	case r.configs:
		r.source, err = engine.StageConfigs(ctx, r.set)
		return err
	case r.set != nil:
		fmt.Fprintf(r.Err, "Verifying %s.\n", r.set.Manifest.ID)
		r.source, err = engine.StageSet(ctx, r.set, current)
	case r.file != "":
		if r.file, err = filepath.Abs(r.file); err == nil {
			r.source, err = engine.StageFile(ctx, r.file, current)
		}
	default:
		err = r.stageSurvivor(ctx)
	}
	if err == nil {
		report := r.source.Snapshot.Report
		fmt.Fprintf(r.Err, "Verified: %s at revision %d.\n", countOf(report.Objects, "object"), report.Revision)
	}
	return err
}

func (r *restoration) openSet(ctx context.Context, project *load.Project) error {
	options := *r.store
	if r.fromSurvivors && r.salvageTo != "" {
		options.location = r.salvageTo
	}
	repository, err := r.repository(&options, project)
	if err != nil {
		return err
	}
	open := repository.Open
	if r.configs {
		open = repository.OpenConfigs
	}
	if r.set, err = open(ctx, r.id); err != nil {
		return err
	}
	if r.project.Fallback, err = r.set.Secrets(ctx); err == nil {
		r.project.FallbackRotation, err = r.set.Rotation()
	}
	return err
}

// stageSurvivor copies every member's data, and takes the newest that passes the drill.
func (r *restoration) stageSurvivor(ctx context.Context) error {
	repository, err := r.salvageRepository()
	if err == nil {
		err = writable(repository)
	}
	if err != nil {
		return err
	}
	config := r.target.config
	config.Options = plan.Options{Request: plan.Request{Action: plan.Salvage}}
	result, err := r.backUp(ctx, config, repository)
	if err != nil {
		return err
	}

	var problems []error
	for _, b := range result.Blockers {
		problems = append(problems, &b)
	}
	for _, m := range result.Sets {
		set, err := repository.Open(ctx, m.ID)
		var source *engine.Source
		if err == nil {
			source, err = engine.StageSet(ctx, set, config.Secrets)
		}
		if err != nil {
			fmt.Fprintf(r.Err, "warning: the data of %s cannot be used: %v\n", m.Member, err)
			problems = append(problems, err)
			continue
		}
		fmt.Fprintf(r.Err, "The data of %s is at revision %d, and kept as %s.\n", m.Member, source.Snapshot.Revision, m.ID)
		if r.source == nil || source.Snapshot.Revision > r.source.Snapshot.Revision {
			source, r.source, r.set = r.source, source, set
		}
		source.Close()
	}
	if r.source == nil {
		return errors.Join(append([]error{errors.New("no control plane has data to restore from")}, problems...)...)
	}
	return nil
}
