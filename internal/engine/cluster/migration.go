package cluster

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// Migration is a pool that takes the place of Nodes which do not run Talos.
type Migration struct {
	Pool     string
	Selector labels.Selector
	Paused   bool
}

func (r *resolver) migration(field diag.Path, pool string, in *v1alpha1.Replaces) {
	if in == nil {
		return
	}
	switch selector, err := metav1.LabelSelectorAsSelector(&in.LabelSelector); {
	case err != nil:
		r.Add(diag.Errorf(field, "not a label selector: %v", err).WithFix("Write one such as matchLabels: {pool: old}."))
	case selector.Empty():
		r.Add(diag.Errorf(field, "this would select every Node").WithFix("Label the Nodes to replace, and name that label in matchLabels."))
	default:
		r.cluster.Migrations = append(r.cluster.Migrations, Migration{Pool: pool, Selector: selector, Paused: in.Paused})
	}
}
