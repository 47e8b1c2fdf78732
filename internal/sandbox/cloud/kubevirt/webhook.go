package kubevirt

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registration "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

const (
	webhookName = "virtualmachine-validator.kubevirt.io"
	maxInline   = 2048
)

// probe passes the schema, and not the webhook.
const probe = `{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: probe}, spec: {template: {spec: {domain: {devices: {}}}}}}`

func (c *Cloud) installWebhook(ctx context.Context, at netip.AddrPort) error {
	ca, err := cloud.NewCA(cloud.KubeVirt)
	if err != nil {
		return err
	}
	if err := c.hypervisor.Serve(ctx, at, ca, http.HandlerFunc(c.review)); err != nil {
		return err
	}
	if _, err := c.core.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(ctx, &registration.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "virt-api-validator"},
		Webhooks: []registration.ValidatingWebhook{{
			Name: webhookName, AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registration.SideEffectClassNone),
			ClientConfig: registration.WebhookClientConfig{URL: new("https://" + at.String()), CABundle: ca.Crt},
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create},
				Rule:       registration.Rule{APIGroups: []string{vmResource.Group}, APIVersions: []string{"*"}, Resources: []string{vmResource.Resource}},
			}},
		}},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(probe), object); err != nil {
		return err
	}
	return live.Await(ctx, func() error {
		_, err := c.dynamic.Resource(vmResource).Namespace(metav1.NamespaceSystem).Create(ctx, object, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err != nil && strings.Contains(err.Error(), "denied the request") {
			return nil
		}
		return errors.Join(errors.New("the API server does not call it"), err)
	})
}

func (c *Cloud) review(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "this is not an AdmissionReview", http.StatusBadRequest)
		return
	}
	request := review.Request
	refusal := c.judge(request)
	if request.DryRun == nil || !*request.DryRun {
		c.gate.Count(refusal != nil && refusal.Code == http.StatusTooManyRequests)
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: request.UID, Allowed: refusal == nil, Result: refusal}
	cloud.Reply{Status: http.StatusOK, Body: review}.Write(w)
}

func (c *Cloud) judge(request *admissionv1.AdmissionRequest) *metav1.Status {
	var vm virtualMachine
	if err := json.Unmarshal(request.Object.Raw, &vm); err != nil {
		return &metav1.Status{Code: http.StatusBadRequest, Reason: metav1.StatusReasonBadRequest, Message: err.Error()}
	}
	switch why := flaw(vm); {
	case c.gate.Has(cloud.RateLimit):
		return &metav1.Status{Code: http.StatusTooManyRequests, Reason: metav1.StatusReasonTooManyRequests, Message: "too many requests"}
	case c.gate.Has(cloud.Outage):
		return &metav1.Status{Code: http.StatusServiceUnavailable, Reason: metav1.StatusReasonServiceUnavailable, Message: "virt-api is unavailable"}
	case why != "":
		return &metav1.Status{Code: http.StatusUnprocessableEntity, Reason: metav1.StatusReasonInvalid, Message: why}
	}
	return nil
}

// flaw returns what no schema would catch, or nothing.
func flaw(vm virtualMachine) string {
	spec := vm.Spec.Template.Spec
	source, _ := spec.cloudInit()
	switch domain := spec.Domain; {
	case (vm.Spec.Running == nil) == (vm.Spec.RunStrategy == ""):
		return "exactly one of running and runStrategy must be set"
	case vm.Spec.Instancetype != nil && (domain.CPU != nil || domain.Memory != nil):
		return "spec.template.spec.domain.cpu and memory conflict with the instance type"
	case vm.Spec.Instancetype == nil && domain.Memory == nil && domain.Resources.Requests.Memory().IsZero():
		return "no memory is requested"
	case source == nil:
	case max(len(source.UserData), len(source.UserDataBase64), len(source.NetworkData)) > maxInline:
		return "the inline data exceeds the 2048 byte limit; use a secretRef"
	case len(source.UserData)+len(source.UserDataBase64)+len(source.NetworkData)+len(source.SecretRef.Name) == 0:
		return "a cloud-init volume needs user data or network data"
	}
	return storageFlaw(vm)
}

func storageFlaw(vm virtualMachine) string {
	spec := vm.Spec.Template.Spec
	for _, d := range spec.Domain.Devices.Disks {
		if !slices.ContainsFunc(spec.Volumes, func(v volume) bool { return v.Name == d.Name }) {
			return "the disk " + d.Name + " has no volume"
		}
		if size := d.BlockSize.Custom; size.Logical > size.Physical {
			return "the logical block size of " + d.Name + " is greater than the physical one"
		}
	}
	for _, template := range vm.Spec.DataVolumeTemplates {
		if !slices.ContainsFunc(spec.Volumes, func(v volume) bool { return v.DataVolume.Name == template.Metadata.Name }) {
			return "the DataVolumeTemplate " + template.Metadata.Name + " must be referenced by a volume"
		}
	}
	return ""
}
