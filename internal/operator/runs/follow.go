package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// patience is how long a run may go without word from an executor. A pod that
// cannot start, or keeps crashing, would otherwise keep its place in the fleet for good.
const patience = 15 * time.Minute

// word is the version of a run's progress, and when the manager first saw it.
type word struct {
	version string
	heard   time.Time
}

// follow reports a run's progress, and sees to it that it has an executor.
func (t *turn) follow(ctx context.Context) (*condition.State, error) {
	// The executor comes first: one that has ended has reported before that.
	job, err := t.readJob(ctx)
	if err != nil {
		return nil, err
	}
	working := job != nil || t.inline.has(client.ObjectKeyFromObject(t.run))
	progress, err := t.readProgress(ctx)
	if err != nil {
		return nil, err
	}
	if job != nil && t.run.Status.Executor != nil {
		t.run.Status.Executor.Image = job.Spec.Template.Spec.Containers[0].Image
	}
	t.again = min(whileWaiting, t.RunCredentialTTL/6)

	switch o := progress.Outcome; {
	case o != nil && o.Phase == v1alpha1.RunPending && o.Reason == v1alpha1.ReasonOutsideWindow:
		_, err := t.clear(ctx)
		t.run.Status.Phase, t.run.Status.Executor, t.again = v1alpha1.RunPending, nil, whileStopping
		return condition.Waiting(o.Reason, "%s", executor.Clip(o.Message)), err
	case o != nil && o.Phase == v1alpha1.RunPending && t.run.Status.Executor != nil:
		_, err := t.clear(ctx)
		t.run.Status.Phase, t.run.Status.StartedAt = v1alpha1.RunPending, nil
		return tooOld(t.run.Status.Executor, executor.Clip(o.Message)), err
	case o != nil:
		return t.endAs(o), nil
	case !working:
		return t.start(ctx)
	case job != nil && isFinished(job):
		return t.end(v1alpha1.RunFailed, v1alpha1.ReasonRunFailed, "Its Job has ended, and no executor has reported a result. Check the executor's image."), nil
	case isSuspended(job):
		delete(t.words, client.ObjectKeyFromObject(t.run))
		return condition.Waiting(v1alpha1.ReasonRunning, "Its Job %s/%s is suspended, as by a queue.", t.tenant, t.run.Name), t.tellWindow(ctx)
	case job != nil && t.silence() > patience:
		return t.end(v1alpha1.RunFailed, v1alpha1.ReasonRunFailed, fmt.Sprintf("No executor has reported for %s. Its pod could not start, or kept crashing; check the image %s.", patience, t.image())), nil
	case progress.Executor == nil:
		return t.starting(), t.tellWindow(ctx)
	}
	return t.atWork(), errors.Join(t.tellWindow(ctx), t.renewCredentials(ctx, job))
}

// tellWindow keeps the executor's closing time current.
func (t *turn) tellWindow(ctx context.Context) error {
	verdict, err := t.window(ctx)
	if err != nil || t.progress.Name == "" || t.progress.Data[executor.UntilKey] == until(verdict) {
		return err
	}
	t.progress.Data = map[string]string{executor.UntilKey: until(verdict)}
	// A conflict is a write of the executor's, which brings another turn.
	if err := t.Client.Update(ctx, &t.progress); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("tell the executor of its window: %w", err)
	}
	return nil
}

func (t *turn) silence() time.Duration {
	key := client.ObjectKeyFromObject(t.run)
	if last, known := t.words[key]; !known || last.version != t.progress.ResourceVersion {
		t.words[key] = word{t.progress.ResourceVersion, time.Now()}
	}
	return time.Since(t.words[key].heard)
}

func (t *turn) starting() *condition.State {
	if t.Inline {
		return condition.Waiting(v1alpha1.ReasonRunning, "Its executor is starting.")
	}
	return condition.Waiting(v1alpha1.ReasonRunning, "Its executor is starting, as the Job %s/%s.", t.tenant, t.run.Name)
}

func (t *turn) atWork() *condition.State {
	steps := t.run.Status.Steps
	if i := slices.IndexFunc(steps, func(s v1alpha1.StepResult) bool { return s.State == string(run.Running) }); i >= 0 {
		return condition.Waiting(v1alpha1.ReasonRunning, "%s: %s", steps[i].ID, steps[i].Message)
	}
	return condition.Waiting(v1alpha1.ReasonRunning, "Its executor is planning, or waits for the cluster's lock.")
}

// start gives a run its first executor, or another in place of one that is gone.
func (t *turn) start(ctx context.Context) (*condition.State, error) {
	work, err := t.prepare(ctx)
	if outdated, ok := errors.AsType[*condition.State](err); ok && t.run.Spec.Pack != nil && outdated.IsStalled() {
		return t.end(v1alpha1.RunFailed, outdated.Reason, outdated.Message), nil
	} else if ok {
		return t.end(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, outdated.Message), nil
	} else if err != nil {
		return nil, err
	}
	verdict, err := t.window(ctx)
	if err != nil {
		return nil, err
	}
	// A run that a window has paused goes on counting where it was.
	progress, earlier := &corev1.ConfigMap{ObjectMeta: t.meta(), Data: map[string]string{executor.UntilKey: until(verdict)}}, executor.Progress{Steps: t.run.Status.Steps, Done: t.run.Status.Done}
	if err := cmp.Or(earlier.Store(progress), t.suspendForReset(ctx)); err != nil {
		return nil, err
	}
	if err := t.create(ctx, progress); err != nil {
		return nil, err
	}
	if t.Inline {
		t.startInline(ctx, work)
		return t.starting(), nil
	}
	return t.starting(), t.startJob(ctx, work)
}

// suspendForReset comes before the first wipe, or the cluster would be formed anew from what is left.
func (t *turn) suspendForReset(ctx context.Context) error {
	if t.run.Spec.Operation != v1alpha1.OperationReset || t.tc.Spec.Suspend {
		return nil
	}
	before := t.tc.DeepCopy()
	t.tc.Spec.Suspend = true
	if err := t.Client.Patch(ctx, t.tc, client.MergeFrom(before)); err != nil {
		return fmt.Errorf("suspend the TalosCluster: %w", err)
	}
	return nil
}

var isReason = regexp.MustCompile(`^[A-Z][A-Za-z]{0,63}$`).MatchString

// readProgress copies what the executors have reported into the status. It trusts
// none of it further than that: a cluster chooses its executor's image.
func (t *turn) readProgress(ctx context.Context) (progress executor.Progress, err error) {
	if t.tenant == "" {
		return progress, nil
	}
	stored := &t.progress
	if err := t.Client.Get(ctx, t.key(), stored); err != nil {
		return progress, client.IgnoreNotFound(err)
	}
	if progress, err = executor.ReadProgress(stored); err != nil {
		progress.Outcome = &executor.Outcome{Message: err.Error()}
	}
	if o := progress.Outcome; o != nil && (!isReason(o.Reason) || !o.Phase.Ended() && (o.Phase != v1alpha1.RunPending || progress.Executor == nil)) {
		o.Phase, o.Reason = v1alpha1.RunFailed, v1alpha1.ReasonRunFailed
	}

	status := &t.run.Status
	if progress.Executor != nil && status.Executor != nil {
		progress.Executor.Image = status.Executor.Image
	}
	if progress.Done != status.Done {
		status.ProgressedAt = new(metav1.Now())
	}
	status.Executor, status.Steps, status.Done = progress.Executor, progress.Steps, progress.Done
	return progress, nil
}

func isFinished(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}

func isSuspended(job *batchv1.Job) bool {
	return job != nil && job.Spec.Suspend != nil && *job.Spec.Suspend
}
