package packs

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/trust"
)

const defaultTimeout = 10 * time.Minute

// wish is what one delivery, or the cniPack, asks of a cluster.
type wish struct {
	packsv1.PackDeliverySpec

	// delivery is empty for the cniPack.
	delivery string
	// generation is that of the object which asks.
	generation int64
	// pack is nil if the ClusterPack is missing, or the selector is not valid.
	pack *packsv1.ClusterPack
}

// selects fails for a selector that is not valid.
func selects(d *packsv1.PackDelivery, tc *v1alpha1.TalosCluster) (bool, error) {
	selector, err := metav1.LabelSelectorAsSelector(d.Spec.ClusterSelector)
	if err != nil {
		return false, err
	}
	return slices.Contains(d.Spec.Clusters, tc.Name) || selector.Matches(labels.Set(tc.Labels)), nil
}

// wishesOf returns them in the order in which they count: the cniPack, and then the oldest delivery.
func wishesOf(tc *v1alpha1.TalosCluster, all []packsv1.PackDelivery, judge trust.Judge) (wishes []wish) {
	if cni := tc.Spec.CNIPack; cni != nil && cni.Name != "" && tc.Spec.CNI != "" && tc.Spec.CNI != v1alpha1.CNIFlannel {
		wishes = append(wishes, wish{PackDeliverySpec: packsv1.PackDeliverySpec{Pack: cni.Name, Removal: packsv1.RemovalKeep}, generation: tc.Generation, pack: judge.Pack(cni.Name)})
	}
	slices.SortFunc(all, func(a, b packsv1.PackDelivery) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for i := range all {
		// A mistake in a selector takes nothing away.
		switch selected, err := selects(&all[i], tc); {
		case err != nil:
			wishes = append(wishes, wish{delivery: all[i].Name})
		case selected:
			wishes = append(wishes, wish{PackDeliverySpec: all[i].Spec, delivery: all[i].Name, generation: all[i].Generation, pack: judge.Pack(all[i].Spec.Pack)})
		}
	}
	return wishes
}

// wishFor returns the one that counts for a pack, or nil if none asks for it. One
// that cannot be followed keeps what it has delivered.
func wishFor(wishes []wish, installed *packsv1.PackInstalledSpec) *wish {
	i := slices.IndexFunc(wishes, func(w wish) bool {
		return w.pack != nil && w.pack.Spec.Name == installed.Name || w.pack == nil && w.delivery == installed.Delivery && installed.Pack != ""
	})
	if i < 0 {
		return nil
	}
	return &wishes[i]
}

func (w *wish) timeout() metav1.Duration {
	return *cmp.Or(w.Timeout, &metav1.Duration{Duration: defaultTimeout})
}
