package executor

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/secrets"
)

// apply gives the work to the engine. Its error is one that has ended the run or cut it off.
func (x *Executor) apply(ctx context.Context, w *Work, holder string, options run.Options) (Outcome, error) {
	config, err := x.configure(w)
	if err != nil {
		return Outcome{}, err
	}
	repository, err := Repository(config.Cluster, w.Store)
	if err != nil {
		return Outcome{}, err
	}
	sets := &lastSet{Repository: repository}
	if config.Holder = holder; repository != nil {
		config.Backups = sets
	}
	if config.Source, err = stage(ctx, w, repository, config.Secrets); err != nil {
		return Outcome{}, err
	}
	defer config.Source.Close()

	e, err := engine.New(ctx, config)
	if err != nil {
		return Outcome{}, err
	}
	defer e.Close()
	outcome, err := carryOut(ctx, &e.Runner, w, options)
	if sets.written != nil && !w.Operation.Disrupts() && outcome.Phase == v1alpha1.RunSucceeded {
		outcome.BackupID = sets.written.ID
		outcome.Message = Clip(fmt.Sprintf("The set %s is complete.%s", sets.written.ID, sets.prune(ctx, config.Cluster.Backup.Retention)))
	}
	return outcome, err
}

// carryOut takes the parts that no executor has done yet, one after the other.
func carryOut(ctx context.Context, runner *run.Runner, w *Work, options run.Options) (Outcome, error) {
	outcome := Outcome{Phase: v1alpha1.RunSucceeded, Reason: v1alpha1.ReasonSucceeded, Message: "Every step is done."}
	if w.Request != "" {
		if err := runner.Journal.Load(ctx, true); err != nil && !errors.Is(err, journal.ErrNotShared) {
			return Outcome{}, err
		}
	}
	record := runner.Journal.Current().Requests[w.Request]
	if record.Ended {
		return Outcome{Phase: v1alpha1.RunCancelled, Reason: v1alpha1.ReasonAlreadyRan, Message: "The cluster's journal has it as ended."}, nil
	}
	if w.Basis != "" && record.Parts == 0 {
		if preview, err := runner.Preview(ctx, w.Parts); err != nil {
			return Outcome{}, err
		} else if preview.Basis != w.Basis {
			return Outcome{}, Stale()
		}
	}

	planner := runner.Planner
	for i := record.Parts; i < len(w.Parts); i++ {
		if runner.Planner = planner.With(w.Parts[i]); w.Request != "" {
			options.Fulfilled = func(j *journal.Journal) { j.Advance(w.Request, journal.Request{At: time.Now(), Parts: i + 1}) }
		}
		result, err := runner.Apply(ctx, options)
		if err != nil {
			return Outcome{}, err
		}
		if outcome = judge(w.Operation, result); outcome.Phase != v1alpha1.RunSucceeded {
			break
		}
	}
	return outcome, nil
}

// Stale is why a bundle is refused.
func Stale() *plan.Blocker {
	return &plan.Blocker{
		Reason: plan.ReasonPlanStale, Detail: "The machines or the spec have changed since the plan was made.",
		Fix: "Make a new bundle with `lemnos compile maintenance`, and review that.",
	}
}

func (x *Executor) configure(w *Work) (config engine.Config, err error) {
	c, problems := cluster.Resolve(&v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Name: w.Cluster}, Spec: w.Spec}, w.Inputs)
	if err := problems.Err(); err != nil {
		return config, err
	}
	config = engine.Config{
		Cluster: c, Options: w.Parts[0], Operator: &plan.Operator{Manager: w.Manager, Awaited: w.Awaited, Leaving: w.Leaving, Delegates: w.Delegates}, OwnPod: x.PodUID,
		Journal: &Journal{ConfigMaps: x.ConfigMaps, ReadOnly: !WritesJournal(w.Operation)},
	}
	if !NeedsSecrets(w.Operation) {
		config.Access, err = x.access()
		return config, err
	}
	config.Access.Kubernetes = w.Kubernetes.Config()
	if config.Secrets, err = secrets.Parse(w.Secrets); err != nil || w.Rotation == nil {
		return config, err
	}
	rotation, err := secrets.ParseRotation(w.Rotation)
	config.Rotation, config.Keys = &plan.Rotation{Rotation: rotation, Staged: true}, ManagersKeys{}
	return config, err
}

// ManagersKeys is the engine.KeyStore of a front end that has nothing to write.
// The manager stores both sets of keys before a rotation begins, and moves from
// the old to the new as the journal shows how far that has come.
type ManagersKeys struct{}

// Stage implements engine.KeyStore.
func (ManagersKeys) Stage(*secrets.Rotation) error { return nil }

// Promote implements engine.KeyStore.
func (ManagersKeys) Promote(*secrets.Rotation) error { return nil }

// Drop implements engine.KeyStore.
func (ManagersKeys) Drop(*secrets.Rotation) error { return nil }
