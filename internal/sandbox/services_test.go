package sandbox_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/crypto/x509"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/pki"
)

func (r managementRig) checkWebhookService(t *testing.T) {
	ca := x509.NewCertificateAndKeyFromCertificateAuthority(must(x509.NewSelfSignedCertificateAuthority(x509.ECDSA(true)))(t))
	identity := must(pki.Issue(ca, pki.Request{Names: []string{"hook.default.svc"}, Server: true, Lifetime: pki.Year}))(t)
	must(r.api.CoreV1().Services("default").Create(bounded(t), parse[corev1.Service](t, `
metadata: {name: hook}
spec: {selector: {app: hook}, ports: [{port: 443, targetPort: webhook}]}`), metav1.CreateOptions{}))(t)
	config := parse[admissionv1.ValidatingWebhookConfiguration](t, `
metadata: {name: hook}
webhooks:
  - name: hook.example.invalid
    clientConfig: {service: {namespace: default, name: hook}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    objectSelector: {matchLabels: {app: hook}}
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 30`)
	config.Webhooks[0].ClientConfig.CABundle = ca.Crt
	configs := r.api.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	config = must(configs.Create(bounded(t), config, metav1.CreateOptions{}))(t)

	selected := metav1.ObjectMeta{Name: "hook", Labels: map[string]string{"app": "hook"}}
	write := func() error {
		return errOf(r.api.CoreV1().ConfigMaps("default").Create(bounded(t), &corev1.ConfigMap{ObjectMeta: selected}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
	}
	awaitRefusal := func(text string) {
		t.Helper()
		eventually(t, func() error {
			if err := write(); err == nil || !strings.Contains(err.Error(), text) {
				return errors.Join(errors.New("no refusal with "+text), err)
			}
			return nil
		})
	}
	awaitRefusal("502 Bad Gateway")

	config.Webhooks[0].FailurePolicy = new(admissionv1.Ignore)
	must(configs.Update(bounded(t), config, metav1.UpdateOptions{}))(t)
	began := time.Now()
	eventually(t, write)
	if took := time.Since(began); took > 10*time.Second {
		t.Errorf("with no pod behind the webhook, a write took %s", took)
	}

	spec, c := servingSpec(t, "{}")
	c.Ports = append(c.Ports, corev1.ContainerPort{Name: "webhook", ContainerPort: 8443})
	c.Env = append(c.Env, corev1.EnvVar{Name: "WEBHOOK_PEM", Value: string(identity.Crt) + string(identity.Key)})
	must(r.api.CoreV1().Pods("default").Create(bounded(t), &corev1.Pod{ObjectMeta: selected, Spec: *spec}, metav1.CreateOptions{}))(t)
	awaitRefusal("the stand-in denies everything")
}
