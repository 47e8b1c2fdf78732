package runs

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/trust"
	"lemnos.dev/lemnos/internal/signing"
)

// queueLabel hands a Job to Kueue, which suspends and resumes it. Lemnos does neither.
const queueLabel = "kueue.x-k8s.io/queue-name"

// queueOf returns the Kueue queue of a run, if any. Only a pack's has one: a
// repair must not wait for quota, nor be evicted for somebody's batch.
func queueOf(run *v1alpha1.RunnerConfig) string {
	if run.Spec.Pack == nil {
		return ""
	}
	return run.Spec.Pack.Queue
}

// preparePack is prepare for the run of a pack, which gets no CA key and no way to Talos.
func (t *turn) preparePack(ctx context.Context) (_ *work, err error) {
	w := executor.Work{Format: executor.Format, Cluster: t.tc.Name, Operation: t.run.Spec.Operation, Pack: &executor.PackWork{PackRun: *t.run.Spec.Pack}}
	if w.Kubernetes, err = desired.Access(ctx, t.Client, t.tc); err != nil {
		return nil, err
	}
	if w.Operation == v1alpha1.OperationInstallPack {
		if err := t.vouch(ctx, w.Pack); err != nil {
			return nil, err
		}
	}
	packed, err := w.Encode()
	return &work{packed: packed, store: &executor.StoreAccess{}}, err
}

// vouch asks the API server, so that no lagging cache lets a revoked pack through.
func (t *turn) vouch(ctx context.Context, w *executor.PackWork) error {
	judge, err := trust.NewJudge(ctx, t.Env, t.Client)
	if err != nil {
		return err
	}
	p := judge.Pack(w.ClusterPack)
	if p == nil || p.Spec.Digest != w.Digest || p.Spec.Name != w.Name {
		return condition.Idle(v1alpha1.ReasonCancelled, "The ClusterPack %s is gone.", w.ClusterPack)
	} else if refusal := judge.Check(p); refusal != nil {
		return refusal
	}
	w.Version, w.Repository, w.Signature, w.Trusted = p.Spec.Version, p.Spec.Repository, signing.Signature(*p.Status.Signature), judge.Ring.Trusted()
	if !w.FirstCNI {
		if w.Snapshot, err = judge.Snapshot(ctx, t.Client, t.tc); err != nil {
			return err
		}
	}
	if p.Spec.PullSecretName == "" {
		return nil
	}
	var login corev1.Secret
	switch err := t.Client.Get(ctx, client.ObjectKey{Namespace: t.Namespace, Name: p.Spec.PullSecretName}, &login); {
	case apierrors.IsNotFound(err) || err == nil && login.Type != corev1.SecretTypeDockerConfigJson:
		return condition.Stalled(v1alpha1.ReasonReferenceMissing, "The namespace %s has no Secret %s of the type %s.", t.Namespace, p.Spec.PullSecretName, corev1.SecretTypeDockerConfigJson)
	case err != nil:
		return fmt.Errorf("read the Secret %s: %w", p.Spec.PullSecretName, err)
	}
	w.DockerConfig = login.Data[corev1.DockerConfigJsonKey]
	return nil
}
