package runs

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
)

const (
	// stopGrace covers the longest call that an executor sees through before it stops.
	stopGrace = 90 * time.Second
	// nobody is the user of the image.
	nobody int64 = 65532
)

func (t *turn) pod(store *executor.StoreAccess) corev1.PodSpec {
	pod := t.plainPod()
	container := &pod.Containers[0]
	mount := func(name, path string, source corev1.VolumeSource) {
		pod.Volumes, container.VolumeMounts = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: source}), append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
	}
	if store.Claim != "" {
		mount("store", executor.VolumeDir, corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: store.Claim}})
	}
	if t.run.Spec.Operation == v1alpha1.OperationRestore {
		mount("snapshot", "/tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	}
	// An image of one cluster's choosing must not get the keys to all their backups.
	if store.Shared {
		container.Image = t.ExecutorImage
	}
	return pod
}

func (t *turn) plainPod() corev1.PodSpec {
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
		ServiceAccountName: t.run.Name, RestartPolicy: corev1.RestartPolicyOnFailure, Tolerations: tolerations, ImagePullSecrets: t.pullSecrets(),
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
