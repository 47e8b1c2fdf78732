package joining

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/internal/engine/facts"
)

const (
	// The token is not in kubeadm's group, whose requests are approved for any Node's name. As a
	// control plane's Node, any worker could read the signer's Secret.
	ownGroup   = "system:bootstrappers:lemnos"
	nodesGroup = "system:nodes"
)

// Token returns the Secret of a bootstrap token. To name one, its ID will do.
func Token(token string) *corev1.Secret {
	id, secret, _ := strings.Cut(token, ".")
	return &corev1.Secret{
		TypeMeta: kind("v1", "Secret"), ObjectMeta: named(metav1.NamespaceSystem, "bootstrap-token-"+id), Type: corev1.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			"token-id": []byte(id), "token-secret": []byte(secret), "description": []byte("Talos workers join with this token."),
			"usage-bootstrap-authentication": []byte("true"), "auth-extra-groups": []byte(ownGroup),
		},
	}
}

// Rights let a kubelet ask for a client certificate and renew it, and Talos find the API servers.
func Rights() []runtime.Object {
	const finder = "lemnos:find-api-servers"
	read := []string{"get", "list", "watch"}
	return []runtime.Object{
		bind("lemnos:node-bootstrapper", "system:node-bootstrapper", group(ownGroup)),
		bind("lemnos:approve-node-client-renewal", "system:certificates.k8s.io:certificatesigningrequests:selfnodeclient", group(nodesGroup)),
		&rbacv1.Role{TypeMeta: rbac("Role"), ObjectMeta: named(metav1.NamespaceDefault, finder), Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"endpoints"}, Verbs: read},
			{APIGroups: []string{"discovery.k8s.io"}, Resources: []string{"endpointslices"}, Verbs: read},
		}},
		&rbacv1.RoleBinding{
			TypeMeta: rbac("RoleBinding"), ObjectMeta: named(metav1.NamespaceDefault, finder),
			RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: finder}, Subjects: []rbacv1.Subject{group(nodesGroup)},
		},
	}
}

// Notice returns the manager's entries in the ConfigMap that it shares with executors.
func Notice(entries map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{TypeMeta: kind("v1", "ConfigMap"), ObjectMeta: named(metav1.NamespaceSystem, facts.NoticeName), Data: entries}
}

func rbac(name string) metav1.TypeMeta { return kind(rbacv1.SchemeGroupVersion.String(), name) }

func group(name string) rbacv1.Subject {
	return rbacv1.Subject{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: name}
}

func bind(name, role string, to rbacv1.Subject) *rbacv1.ClusterRoleBinding {
	return &rbacv1.ClusterRoleBinding{
		TypeMeta: rbac("ClusterRoleBinding"), ObjectMeta: named("", name),
		RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: role}, Subjects: []rbacv1.Subject{to},
	}
}
