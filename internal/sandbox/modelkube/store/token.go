package store

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

const tokenPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// mountToken is the ServiceAccount admission plugin, except that the account
// need not exist.
func mountToken(tx Tx, pod *corev1.Pod) {
	if pod.Annotations[corev1.MirrorPodAnnotationKey] != "" {
		return
	}
	spec := &pod.Spec
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
	wanted := spec.AutomountServiceAccountToken
	if account := Find[*corev1.ServiceAccount](tx, pod.Namespace, spec.ServiceAccountName); account != nil {
		wanted = cmp.Or(wanted, account.AutomountServiceAccountToken)
	}
	if wanted != nil && !*wanted {
		return
	}

	name, used := "kube-api-access-"+tx.s.seed.For(pod.UID).Text(nameAlphabet, 5), false
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			if c := &containers[i]; !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == tokenPath }) {
				c.VolumeMounts, used = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: tokenPath, ReadOnly: true}), true
			}
		}
	}
	if used {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Projected: tokenProjection()}})
	}
}

func tokenProjection() *corev1.ProjectedVolumeSource {
	return &corev1.ProjectedVolumeSource{DefaultMode: new(corev1.ProjectedVolumeSourceDefaultMode), Sources: []corev1.VolumeProjection{
		{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}},
		{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}, Items: []corev1.KeyToPath{{Key: "ca.crt", Path: "ca.crt"}},
		}},
		{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{
			{Path: "namespace", FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"}},
		}}},
	}}
}
