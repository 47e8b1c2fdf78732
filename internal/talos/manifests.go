package talos

import (
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/engine/manifest"
)

// Manifests reads the bootstrap manifests that a control plane has rendered.
func (c *Client) Manifests(ctx context.Context, address netip.Addr) (manifests []manifest.Manifest, err error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()

	// It follows a look at the same machine, so an idle session is a live one.
	s := c.pool.take(address)
	if s == nil {
		if s, err = c.open(ctx, address); err != nil {
			return nil, errors.New(c.describe(err))
		}
	}
	defer func() { c.release(s, err == nil) }()

	err = list(ctx, s, func(r *k8s.Manifest) {
		for _, item := range r.TypedSpec().Items {
			// Through JSON, so that numbers have the types that live objects have.
			// What is no Kubernetes object, Talos cannot have created either.
			object := &unstructured.Unstructured{}
			if text, err := json.Marshal(item.Object); err == nil && object.UnmarshalJSON(text) == nil {
				manifests = append(manifests, manifest.Manifest{Want: object, Builtin: !strings.HasPrefix(r.Metadata().ID(), "99-")})
			}
		}
	})
	if err != nil {
		return nil, errors.New(c.describe(err))
	}
	return manifests, nil
}
