package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
)

var permissionSnapshots = accessv1.GroupVersion.WithResource("permissionsnapshots")

// Permissions are what RBACProfiles give on one cluster.
type Permissions struct {
	// Cluster is NAMESPACE/NAME, if one was found.
	Cluster string
	Version int64
	// Profiles are not cleaned.
	Profiles []access.Rights
	// Unusable says why there is no answer, and there are then no Profiles.
	Unusable error
}

// Permissions reads a cluster's PermissionSnapshot, or with no name that of the namespace's only TalosCluster.
// It does not verify the signature, whose keys few may read: admission lets only Lemnos write a snapshot.
func (c *Client) Permissions(ctx context.Context, cluster string, now time.Time) (p Permissions, err error) {
	if cluster == "" {
		if cluster, err = c.onlySnapshot(ctx); err != nil {
			return p, err
		} else if cluster == "" {
			p.Unusable = fmt.Errorf("no TalosCluster in the namespace %s has a PermissionSnapshot: no RBACPolicy governs one, or -n must name another namespace", c.Namespace)
			return p, nil
		}
	}
	p.Cluster = c.Namespace + "/" + cluster
	stored, err := get[accessv1.PermissionSnapshot](ctx, c, permissionSnapshots, c.Namespace, cluster)
	if apierrors.IsNotFound(err) {
		p.Unusable = fmt.Errorf("there is no PermissionSnapshot %s: no RBACPolicy governs that cluster, or it has another name or namespace", p.Cluster)
		return p, nil
	} else if err != nil {
		return p, fmt.Errorf("read the PermissionSnapshot %s: %w", p.Cluster, err)
	}
	p.Version = stored.Spec.Version
	if p.Profiles, err = profilesIn(&stored.Spec, p.Cluster, now); err != nil {
		p.Unusable = fmt.Errorf("the PermissionSnapshot %s %w; to see why, run: kubectl describe permissionsnapshot %s -n %s", p.Cluster, err, cluster, c.Namespace)
	}
	return p, nil
}

func profilesIn(spec *accessv1.PermissionSnapshotSpec, subject string, now time.Time) ([]access.Rights, error) {
	switch s, err := access.ParseSnapshot(spec.Payload); {
	case len(spec.Payload) == 0:
		return nil, errors.New("has not been issued yet")
	case spec.Subject != subject:
		return nil, fmt.Errorf("is for the cluster %.130q", spec.Subject)
	case err != nil:
		return nil, fmt.Errorf("cannot be read, since %w", err)
	case !now.Before(s.Expires):
		return nil, fmt.Errorf("expired at %s", s.Expires.UTC().Format(time.RFC3339))
	default:
		return s.Profiles, nil
	}
}

// onlySnapshot returns no name if there is none.
func (c *Client) onlySnapshot(ctx context.Context) (string, error) {
	list, err := c.metadata.Resource(permissionSnapshots).Namespace(c.Namespace).List(ctx, metav1.ListOptions{Limit: 10})
	if apierrors.IsNotFound(err) {
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("list the PermissionSnapshots, since no --cluster is named: %w", serverError{err})
	}
	var names []string
	for i := range list.Items {
		names = append(names, clean(list.Items[i].Name))
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return name == accessv1.ManagementSnapshot }); len(names) > 1 {
		return "", fmt.Errorf("the namespace %s has several clusters, among them %s: choose one with --cluster", c.Namespace, strings.Join(names, ", "))
	}
	return strings.Join(names, ""), nil
}

// User returns the one that the API server takes this client for. It is not cleaned.
func (c *Client) User(ctx context.Context) (u access.User, err error) {
	review := &unstructured.Unstructured{}
	review.SetGroupVersionKind(authenticationv1.SchemeGroupVersion.WithKind("SelfSubjectReview"))
	review, err = c.objects.Resource(authenticationv1.SchemeGroupVersion.WithResource("selfsubjectreviews")).Create(ctx, review, metav1.CreateOptions{})
	if err == nil {
		u.Name, _, err = unstructured.NestedString(review.Object, "status", "userInfo", "username")
	}
	if err == nil {
		u.Groups, _, err = unstructured.NestedStringSlice(review.Object, "status", "userInfo", "groups")
	}
	if err != nil {
		return u, fmt.Errorf("ask the management cluster who you are, since no --as is given: %w", serverError{err})
	}
	return u, nil
}
