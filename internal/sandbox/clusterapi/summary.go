package clusterapi

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"lemnos.dev/lemnos/internal/sandbox/clusterapi/providers"
)

const summaryTimeout = 10 * time.Second

// alarms are the conditions whose usual state is false.
var alarms = map[string]bool{
	clusterv1.PausedCondition: true, clusterv1.DeletingCondition: true, clusterv1.RemediatingCondition: true, clusterv1.MachineUpdatingCondition: true,
	clusterv1.RollingOutCondition: true, clusterv1.ScalingUpCondition: true, clusterv1.ScalingDownCondition: true,
}

// Summary has a line for each Cluster, TalosControlPlane, MachineDeployment and Machine, with
// the conditions that are not in their usual state.
func (r *Running) Summary() string {
	ctx, cancel := context.WithTimeout(context.Background(), summaryTimeout)
	defer cancel()
	core := clusterv1.GroupVersion
	var lines []string
	for _, kind := range []schema.GroupVersionKind{core.WithKind("Cluster"), providers.ControlPlaneKind, core.WithKind("MachineDeployment"), core.WithKind("Machine")} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind)
		if err := r.Client.List(ctx, list); err != nil && !meta.IsNoMatchError(err) {
			lines = append(lines, fmt.Sprintf("%s: %v", kind.Kind, err))
		}
		for _, object := range list.Items {
			lines = append(lines, fmt.Sprintf("%s %s/%s %s", kind.Kind, object.GetNamespace(), object.GetName(), describe(object)))
		}
	}
	return strings.Join(lines, "\n")
}

func describe(object unstructured.Unstructured) string {
	var common struct {
		Status struct {
			Phase      string             `json:"phase"`
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &common); err != nil {
		return err.Error()
	}
	parts := []string{common.Status.Phase}
	for _, c := range common.Status.Conditions {
		if (c.Status == metav1.ConditionTrue) == alarms[c.Type] {
			parts = append(parts, fmt.Sprintf("[%s=%s %s %.200s]", c.Type, c.Status, c.Reason, c.Message))
		}
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
