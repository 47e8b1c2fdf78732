package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
)

// The bounds of the wait after a failure that may pass.
const (
	LeastBackoff = time.Second
	MostBackoff  = 5 * time.Minute
)

// lockWait outlasts the Lease of a killed run.
const lockWait = time.Minute

// Backoff returns the wait after some failures in a row.
func Backoff(failures int) time.Duration {
	return min(LeastBackoff<<min(max(failures-1, 0), 16), MostBackoff)
}

// Executor carries out one run.
type Executor struct {
	// Run names the RunnerConfig.
	Run string
	// Files returns the current content of WorkFile or CredentialsFile.
	Files func(name string) ([]byte, error)
	// ConfigMaps are those of the tenant namespace.
	ConfigMaps corev1client.ConfigMapInterface
	// PodUID is that of the pod that this process is in, if any.
	PodUID string
	Log    logr.Logger
}

// Execute returns nil once it has reported an outcome, of whatever kind. When ctx
// ends it stops at a safe point and reports none, so that another goes on.
func (x *Executor) Execute(ctx context.Context) error {
	r := &reporter{configMaps: x.ConfigMaps, name: x.Run}
	if err := x.persist(ctx, func() error { return r.load(ctx) }); err != nil || r.progress.Outcome != nil {
		return err
	}

	var reporting sync.WaitGroup
	working, finish := context.WithCancel(ctx)
	reporting.Go(func() { r.keepCurrent(working) })
	var outcome Outcome
	err := x.persist(ctx, func() (err error) {
		outcome, err = x.attempt(ctx, r)
		return err
	})
	finish()
	reporting.Wait()
	if err != nil {
		return errors.Join(err, r.flush(context.WithoutCancel(ctx)))
	}

	x.Log.Info("the run has ended", "phase", outcome.Phase, "reason", outcome.Reason, "message", outcome.Message)
	r.end(outcome)
	return x.persist(ctx, func() error { return r.flush(ctx) })
}

// persist tries again for as long as the management cluster is away, which it
// is on purpose while its own control plane reboots.
func (x *Executor) persist(ctx context.Context, try func() error) error {
	for failures := 1; ; failures++ {
		err := try()
		if ctx.Err() != nil || !errors.Is(err, errManagementAPI) || apierrors.IsNotFound(err) {
			return err
		}
		x.Log.Error(err, "trying again", "after", Backoff(failures).String())
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(Backoff(failures)):
		}
	}
}

// attempt returns an error only if the run has not ended.
func (x *Executor) attempt(ctx context.Context, r *reporter) (Outcome, error) {
	packed, err := x.Files(WorkFile)
	if err != nil {
		return Outcome{}, fmt.Errorf("read the work: %w", err)
	}
	w, err := decodeWork(packed)
	if errors.Is(err, errLater) {
		return Outcome{v1alpha1.RunPending, v1alpha1.ReasonExecutorTooOld, err.Error()}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	if lacks := Lacks(Declare().Capabilities, w.Needs); len(lacks) > 0 {
		return Outcome{v1alpha1.RunPending, v1alpha1.ReasonExecutorTooOld, "it does not know " + strings.Join(lacks, ", ")}, nil
	}

	result, err := x.apply(ctx, w, fmt.Sprintf("the operator's run %s, executor %s", x.Run, rand.Text()[:8]), run.Options{
		LockWait: lockWait,
		Approve:  func(p *plan.Plan) (bool, error) { return w.Listed.Covers(p), nil },
		Progress: func(e run.Event) {
			// A step that is interrupted has not failed.
			if e.State != run.Queued && (e.State != run.Failed || ctx.Err() == nil) {
				x.Log.Info(e.Text, "step", e.Step.ID, "state", e.State)
				r.note(e)
			}
		},
	})
	switch {
	case ctx.Err() != nil:
		return Outcome{}, context.Cause(ctx)
	case errors.Is(err, errManagementAPI):
		return Outcome{}, err
	}
	return judge(w.Operation, result, err), nil
}

func judge(operation v1alpha1.Operation, result run.Result, err error) Outcome {
	blockers, failure := run.Split(err)
	switch {
	case errors.Is(failure, run.ErrDeclined):
		return Outcome{v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, "Planning again turned up a step that this run does not list, and may not take unlisted."}
	case errors.As(failure, new(run.BadConfigError)):
		return Outcome{v1alpha1.RunFailed, v1alpha1.ReasonConfigRefused, Clip(failure.Error())}
	case failure != nil:
		return Outcome{v1alpha1.RunFailed, v1alpha1.ReasonRunFailed, Clip(failure.Error())}
	case len(blockers) == 0 && len(result.Plan.Blockers) == 0:
		return Outcome{v1alpha1.RunSucceeded, v1alpha1.ReasonSucceeded, "Every step is done."}
	case len(blockers) == 0 && operation == v1alpha1.OperationApply && len(result.Done) > 0:
		// What is left was never part of the run, and is the cluster's to report.
		b := result.Plan.Blockers[0]
		return Outcome{v1alpha1.RunSucceeded, string(b.Reason), Clip("Its steps are done, and something else is blocked: " + b.Error())}
	}
	if len(blockers) == 0 {
		blockers = result.Plan.Blockers
	}
	return Outcome{v1alpha1.RunFailed, string(blockers[0].Reason), Clip(blockers[0].Error() + " " + blockers[0].Fix)}
}
