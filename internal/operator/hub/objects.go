package hub

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/pack"
)

const (
	// nobody is the user of the image.
	nobody int64 = 65532
	// rulesAnnotation makes a list of rules that has only become shorter differ from the one in the cluster.
	rulesAnnotation = "lemnos.dev/rules"
)

func agentMeta(namespace string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: protocol.Name, Labels: protocol.Labels()}
}

func coreKind(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }

func rbacKind(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
}

func rule(group, resource, verbs string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: strings.Fields(verbs), ResourceNames: names}
}

// agentObjects are all but the watcherRole, in the order in which they are written.
func agentObjects(tc *v1alpha1.TalosCluster, image string, e protocol.Enrolment) ([]runtime.Object, error) {
	definition, err := env.Definition("packs.lemnos.dev_packreceipts")
	if err != nil {
		return nil, err
	}
	namespace, own := agentMeta(""), agentMeta(protocol.Namespace)
	namespace.Name, namespace.Labels["pod-security.kubernetes.io/enforce"] = protocol.Namespace, "restricted"
	account := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: protocol.Namespace, Name: protocol.Name}}
	to := func(kind string) rbacv1.RoleRef {
		return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: protocol.Name}
	}
	return []runtime.Object{
		&corev1.Namespace{TypeMeta: coreKind("Namespace"), ObjectMeta: namespace},
		&corev1.Secret{TypeMeta: coreKind("Secret"), ObjectMeta: own, Data: e.Entries()},
		definition,
		&corev1.ServiceAccount{TypeMeta: coreKind("ServiceAccount"), ObjectMeta: own},
		&rbacv1.Role{TypeMeta: rbacKind("Role"), ObjectMeta: own, Rules: []rbacv1.PolicyRule{
			rule("", "secrets", "list watch", protocol.Name, protocol.AccessName), rule("", "configmaps", "get create update delete"),
			rule("coordination.k8s.io", "leases", "get create update"), rule(packsv1.GroupVersion.Group, "packreceipts", "list create update delete"),
			rule(accessv1.GroupVersion.Group, "permissionsnapshotreceipts", "get create update"),
		}},
		&rbacv1.RoleBinding{TypeMeta: rbacKind("RoleBinding"), ObjectMeta: own, RoleRef: to("Role"), Subjects: account},
		&rbacv1.Role{TypeMeta: rbacKind("Role"), ObjectMeta: agentMeta(pack.RecordNamespace), Rules: []rbacv1.PolicyRule{rule("", "configmaps", "get list watch")}},
		&rbacv1.RoleBinding{TypeMeta: rbacKind("RoleBinding"), ObjectMeta: agentMeta(pack.RecordNamespace), RoleRef: to("Role"), Subjects: account},
		&rbacv1.ClusterRoleBinding{TypeMeta: rbacKind("ClusterRoleBinding"), ObjectMeta: agentMeta(""), RoleRef: to("ClusterRole"), Subjects: account},
		&appsv1.Deployment{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: own, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)), Selector: &metav1.LabelSelector{MatchLabels: own.Labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: own.Labels}, Spec: agentPod(cmp.Or(tc.Spec.Role, v1alpha1.RoleTenant), image)},
		}},
	}, nil
}

// watcherRole has the Nodes and the kinds of the packs. RBAC knows no right to metadata
// alone, so of the Secrets it has only those that packs name.
func watcherRole(resources map[schema.GroupResource][]string) *rbacv1.ClusterRole {
	role := &rbacv1.ClusterRole{TypeMeta: rbacKind("ClusterRole"), ObjectMeta: agentMeta(""), Rules: []rbacv1.PolicyRule{rule("", "nodes", "list watch")}}
	for _, r := range slices.SortedFunc(maps.Keys(resources), func(a, b schema.GroupResource) int { return strings.Compare(a.String(), b.String()) }) {
		var names []string
		if r == corev1.Resource("secrets") {
			// To RBAC, no name or an empty one is all of them.
			if names = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(resources[r]))), func(name string) bool { return name == "" }); len(names) == 0 {
				continue
			}
		}
		role.Rules = append(role.Rules, rule(r.Group, r.Resource, "list watch", names...))
	}
	metav1.SetMetaDataAnnotation(&role.ObjectMeta, rulesAnnotation, fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, role.Rules))))
	return role
}

func agentPod(role v1alpha1.ClusterRole, image string) corev1.PodSpec {
	return corev1.PodSpec{
		ServiceAccountName: protocol.Name, EnableServiceLinks: new(false),
		// A cluster may have nothing else.
		Tolerations: []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(nobody), RunAsGroup: new(nobody), FSGroup: new(nobody),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Volumes: []corev1.Volume{{Name: "spool", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(resource.MustParse("16Mi"))}}}},
		Containers: []corev1.Container{{
			Name: "agent", Image: image, Command: []string{"/lemnosd"}, Args: []string{"agent"},
			Env: []corev1.EnvVar{
				{Name: "LEMNOS_ROLE", Value: string(role)}, {Name: "GOMEMLIMIT", Value: "100MiB"},
				{Name: "LEMNOS_POD_NAME", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.name"}}},
				{Name: "LEMNOS_POD_IP", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}},
			},
			VolumeMounts: []corev1.VolumeMount{{Name: "spool", MountPath: protocol.SpoolDir}},
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("48Mi")},
				Limits:   corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("192Mi")},
			},
			SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			},
			TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		}},
	}
}
