package governor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/operator/certs"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/install"
)

const (
	// The certificate is long-lived, since enforcement must outlast management. It is replaced with certSpare left.
	certLife, certSpare = 10 * 365 * 24 * time.Hour, 365 * 24 * time.Hour
	// webhookTimeout, in seconds, is all that a dead agent can cost a request.
	webhookTimeout int32 = 3
	// guardName is not the Service's, which the chart uses too, on a management cluster that may have an agent.
	guardName = "lemnos-agent-access"
)

// keepGuard gives the agent what it needs to serve the webhook and the PermissionService.
func (p *pass) keepGuard(ctx context.Context, inside *engine.Inside) error {
	if agentOf(p.tc).Enrolment.Reason != v1alpha1.ReasonEnrolled {
		return condition.Waiting(accessv1.ReasonNoAgent, "The profiles are provisioned. Nothing is audited or enforced until the cluster has an agent, which takes agent.address.")
	}
	cert, key, err := guardKeys(ctx, inside)
	if err != nil {
		return err
	}
	definition, err := env.Definition("access.lemnos.dev_permissionsnapshotreceipts")
	if err != nil {
		return err
	}
	for _, object := range append([]runtime.Object{definition}, guardObjects(cert, key, p.owners)...) {
		if err := inside.Keep(ctx, object, true); err != nil {
			return err
		}
	}
	return nil
}

// dropGuard leaves the definition, which a management cluster needs anyway.
func dropGuard(ctx context.Context, inside *engine.Inside) error {
	for _, object := range slices.Backward(guardObjects(nil, nil, nil)) {
		if err := inside.Drop(ctx, object); err != nil {
			return err
		}
	}
	err := inside.Drop(ctx, &accessv1.PermissionSnapshotReceipt{
		TypeMeta:   metav1.TypeMeta{APIVersion: accessv1.APIVersion, Kind: "PermissionSnapshotReceipt"},
		ObjectMeta: metav1.ObjectMeta{Namespace: protocol.Namespace, Name: accessv1.ReceiptName},
	})
	if errors.Is(err, install.ErrNoKind) {
		return nil
	}
	return err
}

// guardKeys returns those that the cluster has, if they will do. They are nowhere else, and vouch for nothing outside it.
func guardKeys(ctx context.Context, inside *engine.Inside) (cert, key []byte, err error) {
	var stored corev1.Secret
	live, err := inside.Packs().Get(ctx, pack.Ref{APIVersion: "v1", Kind: "Secret", Namespace: protocol.Namespace, Name: protocol.AccessName})
	if err != nil {
		return nil, nil, fmt.Errorf("read the Secret %s: %w", protocol.AccessName, err)
	} else if live != nil && runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &stored) == nil {
		cert, key = stored.Data[corev1.TLSCertKey], stored.Data[corev1.TLSPrivateKeyKey]
	}
	if pair, err := tls.X509KeyPair(cert, key); err == nil && time.Until(pair.Leaf.NotAfter) > certSpare && pair.Leaf.VerifyHostname(protocol.AccessHost) == nil {
		return cert, key, nil
	}
	return certs.Sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: protocol.AccessHost}, DNSNames: []string{protocol.AccessHost}, NotAfter: time.Now().Add(certLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, PermittedDNSDomains: []string{protocol.AccessHost},
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, nil, nil, time.Now())
}

// guardObjects are in the order in which they are written. The Secret turns the agent's part on.
func guardObjects(cert, key []byte, owners []string) []runtime.Object {
	core := func(kind string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: "v1", Kind: kind} }
	rbac := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}
	}
	own, global := metav1.ObjectMeta{Namespace: protocol.Namespace, Name: protocol.AccessName, Labels: protocol.Labels()}, metav1.ObjectMeta{Name: guardName, Labels: protocol.Labels()}
	return []runtime.Object{
		&rbacv1.ClusterRoleBinding{
			TypeMeta: rbac(access.ClusterRoleBinding), ObjectMeta: global, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: access.ClusterRole, Name: "system:auth-delegator"},
			Subjects: []rbacv1.Subject{{Kind: access.ServiceAccount, Namespace: protocol.Namespace, Name: protocol.Name}},
		},
		&corev1.ConfigMap{TypeMeta: core("ConfigMap"), ObjectMeta: own, Data: map[string]string{"ca.crt": string(cert)}},
		&rbacv1.Role{TypeMeta: rbac(access.Role), ObjectMeta: own, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{own.Name}, Verbs: []string{"get"}},
		}},
		&rbacv1.RoleBinding{
			TypeMeta: rbac(access.RoleBinding), ObjectMeta: own, RoleRef: rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: access.Role, Name: own.Name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.GroupKind, APIGroup: rbacv1.GroupName, Name: "system:authenticated"}},
		},
		&corev1.Service{TypeMeta: core("Service"), ObjectMeta: own, Spec: corev1.ServiceSpec{Selector: protocol.Labels(), Ports: []corev1.ServicePort{
			{Name: "webhook", Protocol: corev1.ProtocolTCP, Port: 443, TargetPort: intstr.FromInt32(protocol.WebhookPort)},
			{Name: "permissions", Protocol: corev1.ProtocolTCP, Port: protocol.PermissionPort, TargetPort: intstr.FromInt32(protocol.PermissionPort)},
		}}},
		&corev1.Secret{TypeMeta: core("Secret"), ObjectMeta: own, Data: map[string][]byte{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key}},
		&admissionv1.ValidatingWebhookConfiguration{
			TypeMeta:   metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration"},
			ObjectMeta: global, Webhooks: []admissionv1.ValidatingWebhook{webhook(cert, key, owners)},
		},
	}
}

// webhook is passed over when it fails, and never asked about the system's own writes.
func webhook(cert, key []byte, owners []string) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name: "rbac.access.lemnos.dev", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNoneOnDryRun),
		FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(webhookTimeout),
		MatchConditions: []admissionv1.MatchCondition{{Name: "not-the-system", Expression: access.NotSystem(owners)}},
		ClientConfig: admissionv1.WebhookClientConfig{
			CABundle: cert, Service: &admissionv1.ServiceReference{Namespace: protocol.Namespace, Name: protocol.AccessName, Path: new(protocol.WebhookPath(key))},
		},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update, admissionv1.Delete},
			Rule: admissionv1.Rule{
				APIGroups: []string{rbacv1.GroupName}, APIVersions: []string{"*"}, Resources: []string{"roles", "rolebindings", "clusterroles", "clusterrolebindings"},
			},
		}},
	}
}
