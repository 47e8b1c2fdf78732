package kube

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"lemnos.dev/lemnos/internal/pack"
)

// PackResources names the objects in the records of all packs, by resource. It passes
// over a record that is damaged, and a kind that is not served.
func (c *Client) PackResources(ctx context.Context) (names map[schema.GroupResource][]string, err error) {
	err = c.use(ctx, func(ctx context.Context, s *server) error {
		stored, err := s.CoreV1().ConfigMaps(pack.RecordNamespace).List(ctx, metav1.ListOptions{LabelSelector: pack.RecordLabel})
		if err != nil {
			return err
		}
		byVersion := map[schema.GroupVersion]map[string][]string{}
		for i := range stored.Items {
			record, _ := pack.ReadRecord(&stored.Items[i])
			for _, item := range record.Inventory {
				gv := schema.FromAPIVersionAndKind(item.APIVersion, item.Kind).GroupVersion()
				if byVersion[gv] == nil {
					byVersion[gv] = map[string][]string{}
				}
				byVersion[gv][item.Kind] = append(byVersion[gv][item.Kind], item.Name)
			}
		}
		names = map[schema.GroupResource][]string{}
		for gv, byKind := range byVersion {
			root, served := "/apis", metav1.APIResourceList{}
			if gv.Group == "" {
				root = "/api"
			}
			if err := s.Discovery().RESTClient().Get().AbsPath(root, gv.String()).Do(ctx).Into(&served); err != nil && !apierrors.IsNotFound(err) {
				return err
			}
			for _, r := range served.APIResources {
				if resource := gv.WithResource(r.Name).GroupResource(); byKind[r.Kind] != nil && !strings.Contains(r.Name, "/") {
					names[resource] = append(names[resource], byKind[r.Kind]...)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the kinds of the packs: %w", err)
	}
	return names, nil
}
