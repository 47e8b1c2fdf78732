package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/gate"
	"lemnos.dev/lemnos/internal/engine/manifest"
	"lemnos.dev/lemnos/internal/pack/install"
)

// maxSelected bounds the objects of one gate.
const maxSelected = 1000

// served finds a kind. It asks about that one group, since full discovery
// fails whenever any aggregated API is down, as one may be in a drain.
func (s *server) served(ctx context.Context, apiVersion, kind string) (metav1.APIResource, error) {
	gv, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return metav1.APIResource{}, fmt.Errorf("read the API version: %w", err)
	}
	root := "/apis"
	if gv.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	if err := s.Discovery().RESTClient().Get().AbsPath(root, gv.String()).Do(ctx).Into(&served); ignoreNotFound(err) != nil {
		return metav1.APIResource{}, err
	}
	for _, r := range served.APIResources {
		if r.Kind == kind && !strings.Contains(r.Name, "/") {
			r.Group, r.Version = gv.Group, gv.Version
			return r, nil
		}
	}
	return metav1.APIResource{}, fmt.Errorf("%w: %s in %s", install.ErrNoKind, kind, apiVersion)
}

// resource returns the API of a kind.
func (s *server) resource(ctx context.Context, apiVersion, kind, namespace string) (dynamic.ResourceInterface, error) {
	r, err := s.served(ctx, apiVersion, kind)
	if err != nil {
		return nil, err
	} else if !r.Namespaced {
		namespace = ""
	}
	return s.dynamic.Resource(schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Name}).Namespace(namespace), nil
}

func (s *server) resourceOf(ctx context.Context, object *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	return s.resource(ctx, object.GetAPIVersion(), object.GetKind(), cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
}

func (c *Client) selection(ctx context.Context, selector gate.Selector) facts.Selection {
	options := metav1.ListOptions{LabelSelector: selector.LabelSelector, Limit: maxSelected}
	if selector.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", selector.Name).String()
	}
	var list *unstructured.UnstructuredList
	err := c.use(ctx, func(ctx context.Context, s *server) error {
		api, err := s.resource(ctx, selector.APIVersion, selector.Kind, selector.Namespace)
		if err == nil {
			list, err = api.List(ctx, options)
		}
		return err
	})
	switch {
	case err != nil:
		return facts.Selection{Problem: err.Error()}
	case list.GetContinue() != "":
		return facts.Selection{Problem: fmt.Sprintf("it selects more than %d objects", maxSelected)}
	}
	return facts.Selection{Objects: list.Items}
}

// Live returns the object that a manifest describes, or nil if there is none.
func (c *Client) Live(ctx context.Context, m manifest.Manifest) (live *unstructured.Unstructured, err error) {
	err = c.use(ctx, func(ctx context.Context, s *server) error {
		api, err := s.resourceOf(ctx, m.Want)
		if err == nil {
			live, err = api.Get(ctx, m.Want.GetName(), metav1.GetOptions{})
		}
		if apierrors.IsNotFound(err) || errors.Is(err, install.ErrNoKind) {
			return nil
		}
		return err
	})
	return live, err
}
