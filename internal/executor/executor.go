package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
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
		return Outcome{Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonExecutorTooOld, Message: err.Error()}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	if w.Pack != nil {
		return x.deliver(ctx, w, r)
	}
	if refusal := w.refusal(); refusal != nil {
		return *refusal, nil
	}

	window := &window{configMaps: x.ConfigMaps, name: x.Run}
	outcome, err := x.apply(ctx, w, fmt.Sprintf("the operator's run %s, executor %s", x.Run, rand.Text()[:8]), run.Options{
		LockWait: lockWait,
		Approve:  func(p *plan.Plan) (bool, error) { return w.Listed.Covers(p), nil },
		MayBegin: func() bool { return window.isOpen(ctx) },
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
	case err != nil:
		return judgeError(err), nil
	}
	return outcome, nil
}

// refusal returns the outcome of work that is not to be touched.
func (w *Work) refusal() *Outcome {
	switch lacks := Lacks(Declare().Capabilities, w.Needs); {
	case len(lacks) > 0:
		return &Outcome{Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonExecutorTooOld, Message: "it does not know " + strings.Join(lacks, ", ")}
	case len(w.Parts) == 0:
		return new(failed(v1alpha1.ReasonRefused, "The run has nothing to carry out."))
	// The manager has checked that already, and a mistake there would cost a cluster.
	case w.ApprovedBy == "" && (w.Approval != "" || slices.ContainsFunc(w.Parts, destroysCluster)):
		return new(failed(v1alpha1.ReasonRefused, "Its executor was given no approval, and has touched nothing."))
	}
	return nil
}

func destroysCluster(part plan.Options) bool {
	return part.Request.Action == plan.Reset || part.Request.Action == plan.Restore
}
