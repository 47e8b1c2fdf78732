package kube

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"lemnos.dev/lemnos/internal/pack/install"
)

// maxKinds bounds the questions that a cluster's records can give rise to.
const maxKinds = 300

// PackResources names the objects in the records of all packs, by resource. It passes
// over a record that is damaged, and a kind that is not served.
func (c *Client) PackResources(ctx context.Context) (map[schema.GroupResource][]string, error) {
	records, _, err := install.Records(ctx, c.Packs())
	if err != nil {
		return nil, err
	}
	byKind, names := map[schema.GroupVersionKind][]string{}, map[schema.GroupResource][]string{}
	for _, record := range records {
		for _, item := range record.Inventory {
			if kind := schema.FromAPIVersionAndKind(item.APIVersion, item.Kind); kind.Version != "" {
				byKind[kind] = append(byKind[kind], item.Name)
			}
		}
	}
	if len(byKind) > maxKinds {
		return nil, fmt.Errorf("the packs have more than %d kinds", maxKinds)
	}
	for kind, objects := range byKind {
		err := c.use(ctx, func(ctx context.Context, s *server) error {
			served, err := s.served(ctx, kind.GroupVersion().String(), kind.Kind)
			if resource := (schema.GroupResource{Group: served.Group, Resource: served.Name}); err == nil {
				names[resource] = append(names[resource], objects...)
			}
			return err
		})
		if err != nil && !errors.Is(err, install.ErrNoKind) {
			return nil, fmt.Errorf("read the kinds of the packs: %w", err)
		}
	}
	return names, nil
}
