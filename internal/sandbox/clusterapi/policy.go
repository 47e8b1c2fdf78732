package clusterapi

import (
	"context"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/internal/sandbox/clusterapi/providers"
)

// freezeTalosConfigs does the work of the bootstrap provider's webhooks with an admission
// policy, and waits for the API server to heed it.
func (r *Running) freezeTalosConfigs(ctx context.Context) error {
	name := metav1.ObjectMeta{Name: "immutable-talos-configs"}
	policy := &admissionv1.ValidatingAdmissionPolicy{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule: admissionv1.Rule{
					APIGroups: []string{providers.ConfigKind.Group}, APIVersions: []string{"*"}, Resources: []string{"talosconfigs", "talosconfigtemplates"},
				},
			},
		}}},
		Validations: []admissionv1.Validation{{Expression: "object.spec == oldObject.spec", Message: "spec is immutable"}},
	}}
	binding := &admissionv1.ValidatingAdmissionPolicyBinding{ObjectMeta: name, Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
		PolicyName: name.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
	}}
	probe := &providers.TalosConfigTemplate{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "probe"}}
	probe.Spec.Template.Spec.GenerateType = "worker"
	if err := errors.Join(r.Client.Create(ctx, policy), r.Client.Create(ctx, binding), r.Client.Create(ctx, probe)); err != nil {
		return fmt.Errorf("create the admission policy: %w", err)
	}
	err := await(ctx, "the admission policy", func() error {
		changed := *probe
		changed.Spec.Template.Spec.GenerateType = "controlplane"
		if err := r.Client.Patch(ctx, &changed, client.MergeFrom(probe), client.DryRunAll); !apierrors.IsInvalid(err) {
			return errors.Join(errors.New("a change to a template was not refused"), err)
		}
		return nil
	})
	return errors.Join(err, r.Client.Delete(ctx, probe))
}
