package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// kind is one that the server has.
type kind struct {
	name       string
	resource   schema.GroupVersionResource
	namespaced bool
}

// findKind takes what kubectl does: a kind, a plural or a short name, with an
// optional group. Lemnos's own kinds come first, since "run" and "host" are common words.
func (c *Client) findKind(ctx context.Context, typed string) (kind, error) {
	lists, err := c.discovery.ServerPreferredResourcesWithContext(ctx)
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return kind{}, fmt.Errorf("list the server's kinds: %w", serverError{err})
	}
	name, group, qualified := strings.Cut(strings.ToLower(typed), ".")
	var found []kind
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil || qualified && group != version.Group && group != version.Version+"."+version.Group {
			continue
		}
		for _, r := range list.APIResources {
			if name == r.Name || name == strings.ToLower(r.Kind) || slices.Contains(r.ShortNames, name) {
				found = append(found, kind{name: clean(r.Kind), resource: version.WithResource(r.Name), namespaced: r.Namespaced})
			}
		}
	}
	if len(found) == 0 {
		return kind{}, fmt.Errorf("the server has no kind %q; kubectl api-resources lists those it has", typed)
	}
	return found[max(0, slices.IndexFunc(found, kind.isOurs))], nil
}

func (k kind) isOurs() bool { return k.resource.Group == v1alpha1.GroupVersion.Group }
