package shard

import (
	"errors"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
)

func TestAClusterIsTakenOnlyTwoTermsAfterItsKeeperWasLastHeardOf(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme)); err != nil {
		t.Fatal(err)
	}
	const term = 1000
	for silence, want := range map[time.Duration]string{0: "east", 1.5 * term * time.Second: "east", 2.5 * term * time.Second: "west"} {
		tc := &v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "prod", Labels: map[string]string{v1alpha1.ShardLabel: "west"}}}
		tc.Status.Shard = "east"
		c := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(tc).WithObjects(tc, &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: LeaseName("east")},
			Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("a-pod"), LeaseDurationSeconds: new(int32(term)), RenewTime: &metav1.MicroTime{Time: time.Now().Add(-silence)}},
		}).Build()
		west, key := &Shard{Name: "west", Namespace: "system", Client: c, Cache: c}, client.ObjectKeyFromObject(tc)

		_, err := mover{west, &events.FakeRecorder{}}.Reconcile(t.Context(), reconcile.Request{NamespacedName: key})
		if err := errors.Join(err, c.Get(t.Context(), key, tc)); err != nil {
			t.Fatal(err)
		}
		if tc.Status.Shard != want || west.Keeps(t.Context(), key) != (want == "west") {
			t.Errorf("after %s, the keeper is %s", silence, tc.Status.Shard)
		}
	}
}
