package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
)

var (
	clusterPacks   = packsv1.GroupVersion.WithResource("clusterpacks")
	packDeliveries = packsv1.GroupVersion.WithResource("packdeliveries")
	packsInstalled = packsv1.GroupVersion.WithResource("packinstalleds")
)

func listOf[T any](ctx context.Context, c *Client, from schema.GroupVersionResource, namespace string) ([]T, error) {
	list, err := c.objects.Resource(from).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", from.Resource, serverError{err})
	}
	all := make([]T, len(list.Items))
	for i := range list.Items {
		if err := display(list.Items[i].Object, &all[i]); err != nil {
			return nil, fmt.Errorf("one of the %s %w", from.Resource, err)
		}
	}
	return all, nil
}

// ClusterPacks returns them all, by name.
func (c *Client) ClusterPacks(ctx context.Context) ([]packsv1.ClusterPack, error) {
	return listOf[packsv1.ClusterPack](ctx, c, clusterPacks, "")
}

// ClusterPack returns one.
func (c *Client) ClusterPack(ctx context.Context, name string) (*packsv1.ClusterPack, error) {
	p, err := get[packsv1.ClusterPack](ctx, c, clusterPacks, "", name)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no ClusterPack %s; `lemnos pack list` names those that there are", name)
	}
	return p, err
}

// Installed returns the namespace's PackInstalleds. A cluster or a pack that is empty stands for all.
func (c *Client) Installed(ctx context.Context, cluster, pack string) ([]packsv1.PackInstalled, error) {
	all, err := listOf[packsv1.PackInstalled](ctx, c, packsInstalled, c.Namespace)
	all = slices.DeleteFunc(all, func(pi packsv1.PackInstalled) bool {
		return cmp.Or(cluster, pi.Spec.Cluster) != pi.Spec.Cluster || cmp.Or(pack, pi.Spec.Name) != pi.Spec.Name
	})
	switch {
	case err != nil || len(all) > 0 || cluster == "":
		return all, err
	case pack != "":
		return nil, c.missing(packsv1.PackInstalledKind, packsv1.PackInstalledName(cluster, pack))
	}
	if _, err = c.of(v1alpha1.TalosClusterKind).Get(ctx, cluster, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		return nil, c.missing(v1alpha1.TalosClusterKind, cluster)
	}
	return all, nil
}

// Rollback is a change of the ClusterPack that a delivery names.
type Rollback struct {
	Delivery string   `json:"delivery"`
	From     string   `json:"from"`
	To       string   `json:"to"`
	Clusters []string `json:"clusters"`
	Warnings []string `json:"warnings"`
}

// RollBack has a delivery name another version of its pack: by default the last that was healthy on its clusters.
func (c *Client) RollBack(ctx context.Context, delivery, to string, consent func(*Rollback) error) (*Rollback, error) {
	d, err := get[packsv1.PackDelivery](ctx, c, packDeliveries, c.Namespace, delivery)
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w; for a cniPack, edit the TalosCluster", c.missing(packsv1.PackDeliveryKind, delivery))
	} else if err != nil {
		return nil, err
	}
	installed, err := c.Installed(ctx, "", "")
	if err != nil {
		return nil, err
	}
	installed = slices.DeleteFunc(installed, func(pi packsv1.PackInstalled) bool { return pi.Spec.Delivery != delivery })
	r := &Rollback{Delivery: delivery, From: d.Spec.Pack, To: to, Clusters: []string{}, Warnings: []string{}}
	if to == "" {
		if r.To, err = previous(installed, d.Spec.Pack); err != nil {
			return nil, err
		}
	}
	target, err := c.ClusterPack(ctx, r.To)
	if err != nil {
		return nil, err
	} else if target.Spec.Revoked {
		return nil, fmt.Errorf("the ClusterPack %s is revoked; choose another with --to", r.To)
	}
	for _, pi := range installed {
		if r.Clusters = append(r.Clusters, pi.Spec.Cluster); pi.Spec.Name != target.Spec.Name {
			return nil, fmt.Errorf("the ClusterPack %s is a version of %s, and not of %s", r.To, target.Spec.Name, pi.Spec.Name)
		}
	}
	if i := slices.IndexFunc(gitOpsKeys, func(key string) bool { return d.Labels[key]+d.Annotations[key] != "" }); i >= 0 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("The PackDelivery %s has %s, so Git will undo this. Make the same change there.", delivery, gitOpsKeys[i]))
	}
	if err := consent(r); err != nil {
		return nil, err
	}
	// Its status changes all the time, so only its spec must be the one that was read.
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/generation","value":%d},{"op":"replace","path":"/spec/pack","value":%q}]`, d.Generation, target.Name)
	if _, err := c.objects.Resource(packDeliveries).Namespace(c.Namespace).Patch(ctx, delivery, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: "lemnos"}); err != nil {
		return nil, fmt.Errorf("edit the PackDelivery %s, which may have changed meanwhile: %w", delivery, serverError{err})
	}
	return r, nil
}

// previous returns the newest revision, other than the current one, on which all who have one agree.
func previous(installed []packsv1.PackInstalled, current string) (string, error) {
	var found []string
	for _, pi := range installed {
		if i := slices.IndexFunc(pi.Status.Revisions, func(r packsv1.Revision) bool { return r.Pack != current && r.Pack != "" }); i >= 0 {
			found = append(found, pi.Status.Revisions[i].Pack)
		}
	}
	switch found = slices.Compact(slices.Sorted(slices.Values(found))); len(found) {
	case 0:
		return "", fmt.Errorf("none of its clusters has had another version than %s; name one with --to", current)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("its clusters had different versions before, %v; choose one with --to", found)
}
