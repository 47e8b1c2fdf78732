package clusters

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/history"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/operator/link"
	"lemnos.dev/lemnos/internal/operator/runs"
)

// release lets go of a cluster whose object is deleted. It touches no machine,
// and leaves the secrets, the claims, the tenant namespace and the log.
func (r *reconciler) release(ctx context.Context, tc *v1alpha1.TalosCluster) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(tc, v1alpha1.Finalizer) {
		return reconcile.Result{}, nil
	}
	if stopped, err := r.stopRuns(ctx, tc); err != nil {
		return reconcile.Result{}, err
	} else if !stopped {
		return reconcile.Result{RequeueAfter: 2 * time.Second}, nil
	}

	entry := v1alpha1.LogEntry{
		ID: "release/" + string(tc.UID), Operation: "release", Summary: "The TalosCluster was deleted, and its machines were left as they are.",
		Origin: v1alpha1.Origin{Kind: v1alpha1.TalosClusterKind, Name: tc.Name}, FinishedAt: metav1.Now(), Result: v1alpha1.RunSucceeded,
	}
	// A cluster that is gone for good must not keep its object.
	if err := r.resign(ctx, tc); err != nil && tc.Status.Manager != "" {
		entry.Message = executor.Clip(fmt.Sprintf("Its journal may still name the operator, so `lemnos apply` takes --take-over: %v", err))
		r.Events.Eventf(tc, nil, corev1.EventTypeWarning, "NotResigned", "Release", "%s", entry.Message)
	}
	err := errors.Join(removeCAPI(ctx, r.Env, tc), r.deleteMachines(ctx, tc))
	if r.ResultsPath != "" {
		err = errors.Join(err, r.syncFiles(tc, nil))
	}
	if tc.Status.CAFingerprint != "" {
		err = errors.Join(err, history.Append(ctx, r.Client, tc, "", entry))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{}, r.Hold(ctx, tc, false)
}

func (r *reconciler) stopRuns(ctx context.Context, tc *v1alpha1.TalosCluster) (stopped bool, err error) {
	var all v1alpha1.RunnerConfigList
	if err := r.Client.List(ctx, &all, env.Of(tc)...); err != nil {
		return false, fmt.Errorf("list the RunnerConfigs: %w", err)
	}
	stopped = true
	for i := range all.Items {
		if run := &all.Items[i]; controllerutil.ContainsFinalizer(run, v1alpha1.Finalizer) {
			stopped, err = false, errors.Join(err, runs.Cancel(ctx, r.Client, run, "The TalosCluster was deleted."))
		}
	}
	return stopped, err
}

// resign takes the operator's name out of the cluster's journal.
func (r *reconciler) resign(ctx context.Context, tc *v1alpha1.TalosCluster) error {
	tenant, tenantErr := desired.Tenant(ctx, r.Client, tc)
	kept, secretsErr := keys.Read(ctx, r.Client, tc)
	if err := errors.Join(tenantErr, secretsErr); err != nil {
		return err
	} else if tenant == nil || kept.Bundle == nil {
		return errors.New("its secrets or its tenant namespace are gone")
	}
	_, err := link.Record(ctx, r.Client, tc, kept.Bundle, &executor.Journal{ConfigMaps: r.Core.ConfigMaps(tenant.Name)}, func(j *journal.Journal) {
		if j.Manager == runs.ManagerOf(tc) {
			j.Manager = journal.Manager{}
		}
	})
	return err
}

func (r *reconciler) deleteMachines(ctx context.Context, tc *v1alpha1.TalosCluster) error {
	var all v1alpha1.TalosMachineList
	if err := r.Client.List(ctx, &all, env.Of(tc)...); err != nil {
		return fmt.Errorf("list the TalosMachines: %w", err)
	}
	for i := range all.Items {
		if err := r.Client.Delete(ctx, &all.Items[i]); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the TalosMachine %s: %w", all.Items[i].Name, err)
		}
	}
	return nil
}
