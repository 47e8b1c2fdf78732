package runs

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/keys"
)

// image returns the executor's image, which is empty for the manager itself.
func (t *turn) image() string {
	if t.Inline {
		return ""
	}
	// An image of one cluster's choosing must not get the login to the fleet's registry.
	if t.run.Spec.Pack != nil {
		return t.ExecutorImage
	}
	return cmp.Or(cmp.Or(t.tc.Spec.Executor, &v1alpha1.Executor{}).Image, t.ExecutorImage)
}

// key and meta are those of every object of the run in the tenant namespace.
func (t *turn) key() client.ObjectKey { return client.ObjectKey{Namespace: t.tenant, Name: t.run.Name} }

func (t *turn) meta() metav1.ObjectMeta {
	m := env.Meta(t.tc, t.tenant, t.run.Name)
	m.Labels[v1alpha1.RunLabel] = t.run.Name
	return m
}

func (t *turn) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := t.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("create the run's %T: %w", object, err)
		}
	}
	return nil
}

// startJob gives the Job an account that can reach its two ConfigMaps and nothing else.
func (t *turn) startJob(ctx context.Context, w *work) (err error) {
	secret := &corev1.Secret{ObjectMeta: t.meta(), Data: map[string][]byte{executor.WorkFile: w.packed}}
	journalVerbs := []string{"get"}
	if executor.WritesJournal(t.run.Spec.Operation) {
		journalVerbs = append(journalVerbs, "update")
	}
	if w.issue != nil {
		env.MarkRenewed(secret, t.RunCredentialTTL)
		if secret.Data[executor.CredentialsFile], err = w.issue(); err != nil {
			return err
		}
	}
	if err := t.lendPullSecrets(ctx); err != nil {
		return err
	}
	rule := func(name string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{name}, Verbs: verbs}
	}
	job := t.meta()
	if queue := queueOf(t.run); queue != "" {
		job.Labels[queueLabel] = queue
	}
	return t.create(ctx,
		secret, &corev1.ServiceAccount{ObjectMeta: t.meta()},
		&rbacv1.Role{ObjectMeta: t.meta(), Rules: []rbacv1.PolicyRule{rule(t.run.Name, "get", "update"), rule(executor.JournalName, journalVerbs...)}},
		&rbacv1.RoleBinding{
			ObjectMeta: t.meta(), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: t.run.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: t.tenant, Name: t.run.Name}},
		},
		&batchv1.Job{ObjectMeta: job, Spec: batchv1.JobSpec{
			// An executor that dies is replaced for as long as the run lasts, also
			// while its pod is stuck on a node that the run has rebooted.
			BackoffLimit: new(int32(math.MaxInt32)), PodReplacementPolicy: new(batchv1.TerminatingOrFailed),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: t.meta().Labels}, Spec: t.pod(w.store)},
		}},
	)
}

// pullSecrets are the run's copies of the manager's.
func (t *turn) pullSecrets() (copies []corev1.LocalObjectReference) {
	for i := range t.PullSecrets {
		copies = append(copies, corev1.LocalObjectReference{Name: fmt.Sprintf("%s-pull-%d", t.run.Name, i)})
	}
	return copies
}

func (t *turn) lendPullSecrets(ctx context.Context) error {
	for i, name := range t.pullSecrets() {
		var original corev1.Secret
		if err := t.Client.Get(ctx, client.ObjectKey{Namespace: t.Namespace, Name: t.PullSecrets[i]}, &original); err != nil {
			return fmt.Errorf("read the pull secret %s: %w", t.PullSecrets[i], err)
		}
		lent := &corev1.Secret{ObjectMeta: t.meta(), Type: original.Type, Data: original.Data}
		lent.Name = name.Name
		if err := t.create(ctx, lent); err != nil {
			return err
		}
	}
	return nil
}

// readJob returns nil if there is none. It asks the API server, since a Job that
// a cache has missed would be taken for stopped.
func (t *turn) readJob(ctx context.Context) (*batchv1.Job, error) {
	if t.tenant == "" {
		return nil, nil
	}
	job := &batchv1.Job{}
	if err := t.Client.Get(ctx, t.key(), job); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return job, nil
}

func (t *turn) renewCredentials(ctx context.Context, job *batchv1.Job) error {
	if job == nil || executor.NeedsSecrets(t.run.Spec.Operation) {
		return nil
	}
	secret := &corev1.Secret{}
	if err := t.Client.Get(ctx, t.key(), secret); err != nil || !env.Due(secret) {
		return err
	}
	kept, err := keys.Require(ctx, t.Client, t.tc)
	if err != nil {
		return err
	}
	if secret.Data[executor.CredentialsFile], err = t.issuer(kept.Bundle)(); err != nil {
		return err
	}
	env.MarkRenewed(secret, t.RunCredentialTTL)
	return t.Client.Update(ctx, secret)
}

// stopExecutor asks the run's executor to stop, and reports whether it has.
func (t *turn) stopExecutor(ctx context.Context) (stopped bool, err error) {
	stopped = t.inline.stop(client.ObjectKeyFromObject(t.run))
	switch job, err := t.readJob(ctx); {
	case err != nil || job == nil:
		return stopped, err
	case job.DeletionTimestamp == nil:
		return false, client.IgnoreNotFound(t.Client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationForeground)))
	default:
		// A pod on a dead node never goes. Without its account it cannot journal, and so makes no call.
		return stopped && time.Since(job.DeletionTimestamp.Time) > stopGrace+30*time.Second, nil
	}
}

// clear deletes all that the run has in the tenant namespace, and reports whether its Job was gone already.
func (t *turn) clear(ctx context.Context) (gone bool, err error) {
	if t.inline.stop(client.ObjectKeyFromObject(t.run)); t.tenant == "" {
		return true, nil
	}
	m := t.meta()
	objects := []client.Object{
		&batchv1.Job{ObjectMeta: m}, &corev1.Secret{ObjectMeta: m}, &rbacv1.RoleBinding{ObjectMeta: m}, &rbacv1.Role{ObjectMeta: m}, &corev1.ServiceAccount{ObjectMeta: m},
	}
	for _, lent := range t.pullSecrets() {
		objects = append(objects, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: t.tenant, Name: lent.Name}})
	}
	// The ConfigMap goes last, since it is what shows that anything is left.
	for i, object := range append(objects, &corev1.ConfigMap{ObjectMeta: m}) {
		err := t.Client.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("delete the run's %T: %w", object, err)
		}
		gone = gone || i == 0 && apierrors.IsNotFound(err)
	}
	return gone, nil
}
