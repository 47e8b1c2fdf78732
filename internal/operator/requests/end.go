package requests

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/credentials"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/history"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/operator/link"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/request"
)

// journalPatience is how long the end of a request is offered to a cluster that does not answer.
const journalPatience = 24 * time.Hour

// conclude ends a request whose run has succeeded.
func (t *turn) conclude(ctx context.Context, run *v1alpha1.RunnerConfig) (*condition.State, error) {
	state := condition.Of(run.Status.Conditions)
	switch set := t.status.Backup; {
	case run.Spec.Operation == v1alpha1.OperationRotate:
		if err := t.renewCredentials(ctx, false); err != nil {
			return nil, err
		}
		state.Message = "The rotation is complete. Get the new secrets into Git with `lemnos secrets export`, and take a new backup."
	case run.Spec.Operation == v1alpha1.OperationUpgrade:
		state.Message += " Put the versions in the cluster's spec, which is behind until then."
	case set != nil && run.Status.BackupID != "":
		if set.ID = run.Status.BackupID; !set.Durable {
			state.Message += " It is not durable: the volume is lost with the management cluster."
		}
	}
	return t.endWith(ctx, run, state)
}

// reissue is the one request that has no run.
func (t *turn) reissue(ctx context.Context) (*condition.State, error) {
	if err := t.renewCredentials(ctx, true); err != nil {
		return nil, err
	}
	return t.succeed(ctx, "The kubeconfig and the talosconfig have new certificates. The old ones work until they expire, or their CA is rotated.")
}

// renewCredentials sees that a request has not succeeded before the Secrets work.
func (t *turn) renewCredentials(ctx context.Context, anew bool) error {
	kept, err := keys.Require(ctx, t.Client, t.tc)
	if err != nil {
		return err
	}
	local, err := t.localJournal().Read()
	if err == nil {
		err = kept.Follow(ctx, t.Client, local.Current.Rotation)
	}
	if err != nil || t.tc.UID == "" {
		return err
	}
	_, err = credentials.Keeper{Env: t.Env, Cluster: t.tc, Secrets: kept.Bundle}.Keep(ctx, anew)
	return err
}

func (t *turn) succeed(ctx context.Context, message string) (*condition.State, error) {
	return t.endWith(ctx, nil, condition.Ready(v1alpha1.ReasonSucceeded, "%s", message))
}

func (t *turn) fail(ctx context.Context, reason, message string) (*condition.State, error) {
	return t.endWith(ctx, nil, condition.Stalled(reason, "%s", message))
}

// endWith logs and journals the request's end before its status shows it. The run may be nil.
func (t *turn) endWith(ctx context.Context, run *v1alpha1.RunnerConfig, state *condition.State) (*condition.State, error) {
	if err := t.log(ctx, run, state); err != nil {
		return nil, err
	}
	t.finish(state, metav1.Now())
	t.journal(ctx)
	return state, nil
}

// endAsRecorded ends a request that has run before, as it did then.
func (t *turn) endAsRecorded(ctx context.Context, record journal.Request) (*condition.State, error) {
	const anew = "To run it again, give it another name."
	at := record.At.Format(time.RFC3339)
	state := condition.Ready(v1alpha1.ReasonAlreadyRan, "The cluster's journal says that it succeeded at %s. %s", at, anew)
	if record.Failure != "" {
		state = condition.Stalled(v1alpha1.ReasonAlreadyRan, "The cluster's journal says that it failed at %s, with the reason %.64s. %s", at, record.Failure, anew)
	}
	for _, part := range t.intent.Parts[:min(record.Parts, len(t.intent.Parts))] {
		t.status.DoneNodes = sorted(append(t.status.DoneNodes, part.Nodes...))
	}
	t.finish(state, metav1.NewTime(record.At))
	if t.status.Journalled = record.Ended; !record.Ended {
		t.journal(ctx)
	}
	return state, nil
}

func (t *turn) finish(state *condition.State, at metav1.Time) {
	status := t.status
	if status.Phase = v1alpha1.RequestFailed; state.IsReady() {
		status.Phase = v1alpha1.RequestSucceeded
	} else {
		status.FailedNodes = sorted(slices.Concat(status.FailedNodes, status.CurrentNodes))
	}
	status.FinishedAt, status.BlockedSince, status.CurrentNodes, t.again = &at, nil, nil, 0
	t.Report(t.request, &status.Conditions, state)
}

func (t *turn) log(ctx context.Context, run *v1alpha1.RunnerConfig, state *condition.State) error {
	switch {
	case t.tc.UID == "":
		return nil
	case run != nil && run.Status.StartedAt != nil:
		return runs.Log(ctx, t.Client, t.tc, run)
	}
	entry := v1alpha1.LogEntry{
		ID: string(t.request.GetUID()), Operation: "request", Summary: t.status.Summary, Origin: t.origin(),
		FinishedAt: metav1.Now(), Result: v1alpha1.RunFailed, Message: executor.Clip(state.Message),
	}
	if t.intent != nil {
		entry.Operation = string(t.intent.Operation)
	}
	if state.IsReady() {
		entry.Result = v1alpha1.RunSucceeded
	} else if state.Reason == v1alpha1.ReasonCancelled {
		entry.Result = v1alpha1.RunCancelled
	}
	return history.Append(ctx, t.Client, t.tc, "", entry)
}

func (t *turn) origin() v1alpha1.Origin {
	return v1alpha1.Origin{Kind: t.kind, Name: t.request.GetName(), By: history.LastWriter(t.request, `"f:spec"`)}
}

// owesJournal reports whether the cluster has yet to learn that the request has
// ended. One that was deleted before it began may be made again.
func (t *turn) owesJournal() bool {
	status := t.status
	return !status.Journalled && t.intent != nil && runs.IsJournalled(t.request, t.intent.Operation) &&
		status.FinishedAt != nil && time.Since(status.FinishedAt.Time) < journalPatience && (status.StartedAt != nil || t.request.GetDeletionTimestamp() == nil)
}

// journal tells the cluster that the request has ended, or tries again later. Its status shows which.
func (t *turn) journal(ctx context.Context) {
	if !t.owesJournal() {
		return
	}
	record := journal.Request{At: t.status.FinishedAt.Time, Ended: true, Parts: request.PartsBegun(t.request)}
	if t.status.Phase == v1alpha1.RequestFailed {
		record.Failure = condition.Of(t.status.Conditions).Reason
	}
	_, err := t.record(ctx, func(j *journal.Journal) { j.Advance(request.Key(t.request), record) })
	if t.status.Journalled = err == nil; err != nil {
		t.again = t.Poll(record.At)
	}
}

// localJournal drops writes, which would fail those of an executor at work.
func (t *turn) localJournal() *executor.Journal {
	return &executor.Journal{ConfigMaps: t.Core.ConfigMaps(v1alpha1.TenantNamespace(t.tc.Name)), ReadOnly: true}
}

// record is link.Record for the request's cluster.
func (t *turn) record(ctx context.Context, change func(*journal.Journal)) (journal.Journal, error) {
	tenant, tenantErr := desired.Tenant(ctx, t.Client, t.tc)
	kept, keysErr := keys.Require(ctx, t.Client, t.tc)
	if err := cmp.Or(tenantErr, keysErr); err != nil {
		return journal.Journal{}, err
	} else if tenant == nil {
		return journal.Journal{}, condition.Waiting(v1alpha1.ReasonReferenceMissing, "The cluster has no tenant namespace yet.")
	}
	j, err := link.Record(ctx, t.Client, t.tc, kept.Bundle, t.localJournal(), change)
	if err != nil && !errors.Is(err, journal.ErrNotShared) {
		err = fmt.Errorf("read the cluster's journal: %w", err)
	}
	return j, err
}
