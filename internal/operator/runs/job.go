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
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/env"
)

const (
	// stopGrace covers the longest call that an executor sees through before it stops.
	stopGrace = 90 * time.Second
	// nobody is the user of the image.
	nobody int64 = 65532
)

// image returns the executor's image, which is empty for the manager itself.
func (t *turn) image() string {
	if t.Inline {
		return ""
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
	journalVerbs := []string{"get", "update"}
	if w.issue != nil {
		journalVerbs = journalVerbs[:1]
		env.MarkRenewed(secret, t.RunCredentialTTL)
		if secret.Data[executor.CredentialsFile], err = w.issue(); err != nil {
			return err
		}
	}
	rule := func(name string, verbs ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{name}, Verbs: verbs}
	}
	return t.create(ctx,
		secret, &corev1.ServiceAccount{ObjectMeta: t.meta()},
		&rbacv1.Role{ObjectMeta: t.meta(), Rules: []rbacv1.PolicyRule{rule(t.run.Name, "get", "update"), rule(executor.JournalName, journalVerbs...)}},
		&rbacv1.RoleBinding{
			ObjectMeta: t.meta(), RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: t.run.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: t.tenant, Name: t.run.Name}},
		},
		&batchv1.Job{ObjectMeta: t.meta(), Spec: batchv1.JobSpec{
			// An executor that dies is replaced for as long as the run lasts, also
			// while its pod is stuck on a node that the run has rebooted.
			BackoffLimit: new(int32(math.MaxInt32)), PodReplacementPolicy: new(batchv1.TerminatingOrFailed),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: t.meta().Labels}, Spec: t.pod()},
		}},
	)
}

func (t *turn) pod() corev1.PodSpec {
	tolerate := func(key string, effect corev1.TaintEffect, seconds *int64) corev1.Toleration {
		return corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect, TolerationSeconds: seconds}
	}
	tolerations := []corev1.Toleration{
		tolerate(corev1.TaintNodeNotReady, corev1.TaintEffectNoExecute, new(int64(30))),
		tolerate(corev1.TaintNodeUnreachable, corev1.TaintEffectNoExecute, new(int64(30))),
		// A management cluster may have nothing else.
		tolerate("node-role.kubernetes.io/control-plane", corev1.TaintEffectNoSchedule, nil),
	}
	// The only node that it can run on may be the one that it has cordoned.
	if t.tc.Spec.Role == v1alpha1.RoleManagement {
		tolerations = append(tolerations, tolerate(corev1.TaintNodeUnschedulable, corev1.TaintEffectNoSchedule, nil))
	}
	return corev1.PodSpec{
		ServiceAccountName: t.run.Name, RestartPolicy: corev1.RestartPolicyOnFailure, Tolerations: tolerations,
		TerminationGracePeriodSeconds: new(int64(stopGrace / time.Second)), EnableServiceLinks: new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(nobody), RunAsGroup: new(nobody), FSGroup: new(nobody),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{{Name: "work", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: t.run.Name, DefaultMode: new(int32(0o440))}}}},
		Containers: []corev1.Container{{
			Name: "executor", Image: t.image(), Command: []string{"/lemnosd"}, Args: []string{"execute"},
			// An executor of another version ignores a variable that it does not know, and would refuse such a flag.
			Env: []corev1.EnvVar{
				{Name: "LEMNOS_RUN", Value: t.run.Name}, {Name: "LEMNOS_NAMESPACE", Value: t.tenant}, {Name: "GOMEMLIMIT", Value: "400MiB"},
				{Name: "LEMNOS_POD_UID", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.uid"}}},
			},
			VolumeMounts: []corev1.VolumeMount{{Name: "work", MountPath: executor.Dir, ReadOnly: true}},
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
				Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("512Mi")},
			},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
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
	bundle, err := t.secrets(ctx)
	if err != nil {
		return err
	}
	if secret.Data[executor.CredentialsFile], err = t.issuer(bundle)(); err != nil {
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
	for i, object := range []client.Object{
		&batchv1.Job{ObjectMeta: m}, &corev1.Secret{ObjectMeta: m}, &rbacv1.RoleBinding{ObjectMeta: m}, &rbacv1.Role{ObjectMeta: m},
		&corev1.ServiceAccount{ObjectMeta: m}, &corev1.ConfigMap{ObjectMeta: m},
	} {
		err := t.Client.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))
		if client.IgnoreNotFound(err) != nil {
			return false, fmt.Errorf("delete the run's %T: %w", object, err)
		}
		gone = gone || i == 0 && apierrors.IsNotFound(err)
	}
	return gone, nil
}
