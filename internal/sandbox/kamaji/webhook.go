package kamaji

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/https"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

const webhookPort = 9443

// probe passes the schema. It is refused, with probeRefusal, only if both webhooks see it.
const (
	probe = `{apiVersion: kamaji.clastix.io/v1alpha1, kind: TenantControlPlane, metadata: {name: probe}, spec: {
  controlPlane: {service: {serviceType: ClusterIP}}, kubernetes: {version: v1.30.0, kubelet: {}}, networkProfile: {serviceCidr: 10.0.0.0/30}}}`
	probeRefusal = "10.0.0.10"
)

func (k *Kamaji) installWebhooks(ctx context.Context) error {
	ca, err := cloud.NewCA("kamaji")
	if err != nil {
		return err
	}
	listener, err := k.options.Webhook.Listen(webhookPort)
	if err != nil {
		return err
	}
	link, _ := k.options.Webhook.Status()
	at := netip.AddrPortFrom(link.Owned[0], webhookPort)
	routes := http.NewServeMux()
	routes.Handle("/mutate", review(mutate))
	routes.Handle("/validate", review(validate))
	k.work.Go(func() {
		https.Serve(k.ctx, listener, routes, nil, https.Lazy(func() (*pki.Pair, error) {
			return pki.Issue(ca, pki.Request{CommonName: "kamaji", Names: []string{at.Addr().String()}, Server: true, Lifetime: pki.Year})
		}))
	})

	client := func(path string) registration.WebhookClientConfig {
		return registration.WebhookClientConfig{URL: new("https://" + at.String() + path), CABundle: ca.Crt}
	}
	on := func(operations ...registration.OperationType) []registration.RuleWithOperations {
		rule := registration.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource}}
		return []registration.RuleWithOperations{{Operations: operations, Rule: rule}}
	}
	api, versions, none := k.core.AdmissionregistrationV1(), []string{"v1"}, new(registration.SideEffectClassNone)
	_, mutateErr := api.MutatingWebhookConfigurations().Create(ctx, &registration.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "kamaji-mutating-webhook-configuration"},
		Webhooks: []registration.MutatingWebhook{{
			Name: "mtenantcontrolplane.kb.io", AdmissionReviewVersions: versions, SideEffects: none,
			ClientConfig: client("/mutate"), Rules: on(registration.Create),
		}},
	}, metav1.CreateOptions{})
	_, validateErr := api.ValidatingWebhookConfigurations().Create(ctx, &registration.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "kamaji-validating-webhook-configuration"},
		Webhooks: []registration.ValidatingWebhook{{
			Name: "vtenantcontrolplane.kb.io", AdmissionReviewVersions: versions, SideEffects: none,
			ClientConfig: client("/validate"), Rules: on(registration.Create, registration.Update),
		}},
	}, metav1.CreateOptions{})
	return errors.Join(mutateErr, validateErr)
}

func (k *Kamaji) awaitWebhooks(ctx context.Context) error {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(probe), object); err != nil {
		return err
	}
	return live.Await(ctx, func() error {
		_, err := k.objects.Namespace(metav1.NamespaceSystem).Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil && strings.Contains(err.Error(), probeRefusal) {
			return nil
		}
		return errors.Join(errors.New("the API server does not call the webhooks"), err)
	})
}

// review answers with judge's JSON patch, which may be empty, or refuses with its error.
func review(judge func(*admissionv1.AdmissionRequest) ([]byte, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
			http.Error(w, "this is not an AdmissionReview", http.StatusBadRequest)
			return
		}
		patch, err := judge(review.Request)
		response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: err == nil}
		if err != nil {
			response.Result = &metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: err.Error()}
		} else if len(patch) > 0 {
			response.Patch, response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
		}
		review.Request, review.Response = nil, response
		cloud.Reply{Status: http.StatusOK, Body: review}.Write(w)
	}
}
