package delegate_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/delegate"
)

func TestWhenAFreezePauses(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := clusterv1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	joining := func(_ *clusterv1.Cluster, m capi.Machine) { m.Status.NodeRef.Name = "" }
	for name, c := range map[string]struct {
		change func(*clusterv1.Cluster, capi.Machine)
		paused bool
	}{
		"with nothing under way": {func(*clusterv1.Cluster, capi.Machine) {}, true},
		"not while one joins":    {joining, false},
		"not while one leaves":   {func(_ *clusterv1.Cluster, m capi.Machine) { m.DeletionTimestamp = new(metav1.Now()) }, false},
		"in spite of one that will never join": {func(cluster *clusterv1.Cluster, m capi.Machine) {
			joining(cluster, m)
			condition.Stalled("ConfigRefused", "").Apply(&m.Infra.Status.Conditions, 1)
		}, true},
		"and stays so when one is deleted": {func(cluster *clusterv1.Cluster, m capi.Machine) {
			cluster.Annotations, cluster.Spec.Paused, m.DeletionTimestamp = map[string]string{delegate.PausedAnnotation: "OutsideWindow"}, new(true), new(metav1.Now())
		}, true},
	} {
		cluster, m := &clusterv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, capi.Machine{Machine: &clusterv1.Machine{}, Infra: &infrav1.LemnosMachine{}}
		m.Name, m.Status.NodeRef.Name, m.Infra.Spec.Record = "m", "m", &infrav1.Record{}
		c.change(cluster, m)
		api := fake.NewClientBuilder().WithScheme(scheme).WithObjects(cluster).Build()
		state := &capi.State{Cluster: cluster, Groups: []*capi.Group{{ObjectMeta: &metav1.ObjectMeta{Name: "g"}, Size: 1, Machines: []capi.Machine{m}}}}
		awaited, err := delegate.Pause(t.Context(), api, state, "OutsideWindow", false)
		if err == nil {
			state.Cluster = &clusterv1.Cluster{}
			err = api.Get(t.Context(), client.ObjectKeyFromObject(cluster), state.Cluster)
		}
		if err != nil || state.IsPaused() != c.paused || (awaited == "") != c.paused {
			t.Errorf("%s: paused is %t, and it waits for %q (%v)", name, state.IsPaused(), awaited, err)
		}
	}
}
