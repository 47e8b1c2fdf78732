package env

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/kinds"
)

// RequestsOf lists a cluster's requests of some kinds. They may be a cache's own, and must not be changed.
func RequestsOf(ctx context.Context, from client.Reader, tc *v1alpha1.TalosCluster, of ...v1alpha1.Request) (found []v1alpha1.Request, err error) {
	for _, kind := range of {
		all, err := kinds.List(ctx, from, kind, client.InNamespace(tc.Namespace))
		if err != nil {
			return nil, err
		}
		for _, r := range all {
			if r.ClusterName() == tc.Name {
				found = append(found, r)
			}
		}
	}
	return found, nil
}
