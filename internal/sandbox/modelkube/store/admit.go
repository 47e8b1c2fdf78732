package store

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// setDefaults fills in the fields that controllers and clients rely on.
func setDefaults(object Object) {
	switch o := object.(type) {
	case *corev1.Pod:
		o.Spec.TerminationGracePeriodSeconds = cmp.Or(o.Spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	case *corev1.Secret:
		if o.Data == nil && len(o.StringData) > 0 {
			o.Data = map[string][]byte{}
		}
		for key, value := range o.StringData {
			o.Data[key] = []byte(value)
		}
		o.StringData, o.Type = nil, cmp.Or(o.Type, corev1.SecretTypeOpaque)
	case *appsv1.ReplicaSet:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, new(int32(1)))
	case *appsv1.Deployment:
		o.Spec.Replicas = cmp.Or(o.Spec.Replicas, new(int32(1)))
		if s := &o.Spec.Strategy; s.Type != appsv1.RecreateDeploymentStrategyType {
			quarter := intstr.FromString("25%")
			s.Type, s.RollingUpdate = appsv1.RollingUpdateDeploymentStrategyType, cmp.Or(s.RollingUpdate, &appsv1.RollingUpdateDeployment{})
			s.RollingUpdate.MaxSurge = cmp.Or(s.RollingUpdate.MaxSurge, &quarter)
			s.RollingUpdate.MaxUnavailable = cmp.Or(s.RollingUpdate.MaxUnavailable, &quarter)
		}
	case *appsv1.DaemonSet:
		if s := &o.Spec.UpdateStrategy; s.Type != appsv1.OnDeleteDaemonSetStrategyType {
			s.Type, s.RollingUpdate = appsv1.RollingUpdateDaemonSetStrategyType, cmp.Or(s.RollingUpdate, &appsv1.RollingUpdateDaemonSet{})
			s.RollingUpdate.MaxUnavailable = cmp.Or(s.RollingUpdate.MaxUnavailable, new(intstr.FromInt32(1)))
		}
	}
}

// welcome is what admission adds to a new object.
func welcome(object Object) {
	switch o := object.(type) {
	case *corev1.Namespace:
		o.Status.Phase = corev1.NamespaceActive
	case *corev1.Node:
		o.Spec.Taints = append(slices.Clip(o.Spec.Taints), corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
	case *corev1.Pod:
		o.Status.Phase = corev1.PodPending
		for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
			if Toleration(&o.Spec, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoExecute}) == nil {
				o.Spec.Tolerations = append(slices.Clip(o.Spec.Tolerations), corev1.Toleration{
					Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300)),
				})
			}
		}
	case *unstructured.Unstructured:
		if o.GroupVersionKind() == definitions.GroupVersionKind {
			o.Object["status"] = map[string]any{"conditions": []any{
				map[string]any{"type": "NamesAccepted", "status": "True"}, map[string]any{"type": "Established", "status": "True"},
			}}
		}
	}
}

// admit validates a write. old is nil for a new object.
func admit(req Request, old, object Object) error {
	if req.Status {
		return nil
	}
	validName := validation.NameIsDNSSubdomain
	if strings.HasPrefix(req.Kind.Group, "rbac.") {
		validName = func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	}
	problems := validation.ValidateObjectMetaAccessor(object, req.Kind.Namespaced, validName, field.NewPath("metadata"))
	if selector, template, ok := workload(object); ok {
		at := field.NewPath("spec", "selector")
		if parsed, err := metav1.LabelSelectorAsSelector(selector); err != nil || !parsed.Matches(labels.Set(template.Labels)) {
			problems = append(problems, field.Invalid(at, selector, "`selector` does not match template `labels`"))
		}
		if before, _, ok := workload(old); ok {
			problems = append(problems, validation.ValidateImmutableField(selector, before, at)...)
		}
	}
	if req.Kind == definitions && len(definedBy(object)) == 0 {
		problems = append(problems, field.Invalid(field.NewPath("metadata", "name"), object.GetName(), `must be spec.names.plural+"."+spec.group, with a served version`))
	}
	if len(problems) > 0 {
		return apierrors.NewInvalid(req.Kind.GroupKind(), object.GetName(), problems)
	}

	if node, ok := object.(*corev1.Node); ok && strings.HasPrefix(req.User, "system:node:") {
		before, _ := old.(*corev1.Node)
		if err := restrictNode(before, node); err != nil {
			return apierrors.NewForbidden(req.Kind.GroupResource(), node.Name, err)
		}
	}
	return nil
}

func workload(object Object) (*metav1.LabelSelector, *corev1.PodTemplateSpec, bool) {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return o.Spec.Selector, &o.Spec.Template, true
	case *appsv1.ReplicaSet:
		return o.Spec.Selector, &o.Spec.Template, true
	case *appsv1.DaemonSet:
		return o.Spec.Selector, &o.Spec.Template, true
	}
	return nil, nil, false
}

// restrictNode is the NodeRestriction plugin: what a kubelet may not do to its Node.
func restrictNode(old, node *corev1.Node) error {
	if old == nil {
		old = &corev1.Node{Spec: node.Spec}
	}
	if !equality.Semantic.DeepEqual(old.Spec.Taints, node.Spec.Taints) {
		return fmt.Errorf("node %q is not allowed to modify taints", node.Name)
	}
	var refused []string
	for key := range labels.Merge(old.Labels, node.Labels) {
		before, had := old.Labels[key]
		if after, has := node.Labels[key]; (had != has || before != after) && isRestricted(key) {
			refused = append(refused, key)
		}
	}
	if slices.Sort(refused); len(refused) > 0 {
		return fmt.Errorf("is not allowed to modify labels: %s", strings.Join(refused, ", "))
	}
	return nil
}

var kubeletLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelInstanceType,
	corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
}

func isRestricted(label string) bool {
	prefix, _, qualified := strings.Cut(label, "/")
	under := func(domain string) bool { return qualified && strings.HasSuffix("."+prefix, "."+domain) }
	return (under("kubernetes.io") || under("k8s.io")) &&
		!under(corev1.LabelNamespaceSuffixKubelet) && !under(corev1.LabelNamespaceSuffixNode) && !slices.Contains(kubeletLabels, label)
}
