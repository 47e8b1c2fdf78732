package fleet

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fieldselector "k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/kube"
)

// RBAC returns every role and binding of the cluster, which need not be a management cluster. They are not cleaned.
func (c *Client) RBAC(ctx context.Context) ([]access.Object, error) {
	cluster, err := kube.FromConfig(c.config)
	if err != nil {
		return nil, err
	}
	defer cluster.Close()
	all, err := cluster.RBAC().All(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's RBAC: %w", serverError{err})
	}
	return append([]access.Object{}, all...), nil
}

// InUse reports of each ServiceAccount among some principals whether a pod has it. It leaves
// out those that it could not find out about, and the error is that of the first.
func (c *Client) InUse(ctx context.Context, principals []accessv1.Principal) (used map[accessv1.Principal]bool, first error) {
	// The requests are many, small, and made one at a time.
	config := rest.CopyConfig(c.config)
	config.QPS = -1
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("use the kubeconfig: %w", err)
	}
	used = map[accessv1.Principal]bool{}
	for _, p := range principals {
		if p.Kind != access.ServiceAccount {
			continue
		}
		options := metav1.ListOptions{FieldSelector: fieldselector.OneTermEqualSelector("spec.serviceAccountName", p.Name).String(), Limit: 1}
		if pods, err := client.Resource(corev1.SchemeGroupVersion.WithResource("pods")).Namespace(p.Namespace).List(ctx, options); err == nil {
			used[p] = len(pods.Items) > 0
		} else if first == nil {
			first = fmt.Errorf("list pods: %w", serverError{err})
		}
	}
	return used, first
}
