package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/install"
)

const (
	// maxListed bounds one list of a pack's installer.
	maxListed = 500
	// The manager reads the records, and a cluster's admins can write them.
	maxRecords, maxRecordBytes, recordsPerPage = 200, 4 << 20, 5
)

// Packs returns the cluster as the installer of packs needs it.
func (c *Client) Packs() install.Cluster { return packs{c} }

type packs struct{ *Client }

// on makes a request of the API of a kind.
func (p packs) on(ctx context.Context, ref pack.Ref, request func(context.Context, dynamic.ResourceInterface) error) error {
	return p.use(ctx, func(ctx context.Context, s *server) error {
		api, err := s.resource(ctx, ref.APIVersion, ref.Kind, ref.Namespace)
		if err != nil {
			return err
		}
		return request(ctx, api)
	})
}

func (p packs) Namespaced(ctx context.Context, apiVersion, kind string) (namespaced bool, err error) {
	err = p.use(ctx, func(ctx context.Context, s *server) error {
		served, err := s.served(ctx, apiVersion, kind)
		namespaced = served.Namespaced
		return err
	})
	return namespaced, err
}

func (p packs) NamespacedKinds(ctx context.Context) (kinds []metav1.TypeMeta, err error) {
	var lists []*metav1.APIResourceList
	err = p.use(ctx, func(ctx context.Context, s *server) (err error) {
		lists, err = s.Discovery().ServerPreferredNamespacedResourcesWithContext(ctx)
		return err
	})
	for _, list := range lists {
		for _, r := range list.APIResources {
			if slices.Contains(r.Verbs, "list") {
				kinds = append(kinds, metav1.TypeMeta{APIVersion: list.GroupVersion, Kind: r.Kind})
			}
		}
	}
	return kinds, err
}

func (p packs) Get(ctx context.Context, ref pack.Ref) (live *unstructured.Unstructured, err error) {
	err = p.on(ctx, ref, func(ctx context.Context, api dynamic.ResourceInterface) (err error) {
		live, err = api.Get(ctx, ref.Name, metav1.GetOptions{})
		return err
	})
	if errors.Is(err, install.ErrNoKind) {
		return nil, nil
	}
	return live, ignoreNotFound(err)
}

func (p packs) List(ctx context.Context, kind pack.Ref) (some []unstructured.Unstructured, more bool, err error) {
	err = p.on(ctx, kind, func(ctx context.Context, api dynamic.ResourceInterface) error {
		list, err := api.List(ctx, metav1.ListOptions{Limit: maxListed})
		if err == nil {
			some, more = list.Items, list.GetContinue() != ""
		}
		return err
	})
	return some, more, err
}

func (p packs) Records(ctx context.Context) (all []corev1.ConfigMap, err error) {
	options, size := metav1.ListOptions{LabelSelector: pack.RecordLabel, Limit: recordsPerPage}, 0
	for {
		var page *corev1.ConfigMapList
		if err := p.use(ctx, func(ctx context.Context, s *server) (err error) {
			page, err = s.CoreV1().ConfigMaps(pack.RecordNamespace).List(ctx, options)
			return err
		}); err != nil {
			return nil, err
		}
		switch all, size, options.Continue = append(all, page.Items...), size+page.Size(), page.Continue; {
		case len(all) > maxRecords || size > maxRecordBytes:
			return nil, fmt.Errorf("there are more than %d, or than %d MiB", maxRecords, maxRecordBytes>>20)
		case page.Continue == "" || len(page.Items) == 0:
			return all, nil
		}
	}
}

func (p packs) Apply(ctx context.Context, object *unstructured.Unstructured, options metav1.ApplyOptions) (live *unstructured.Unstructured, err error) {
	err = p.on(ctx, pack.RefOf(object), func(ctx context.Context, api dynamic.ResourceInterface) (err error) {
		live, err = api.Apply(ctx, object.GetName(), object, options)
		return err
	})
	return live, err
}

func (p packs) Unlabel(ctx context.Context, object *unstructured.Unstructured, labels ...string) error {
	var patch struct {
		Metadata struct {
			UID    types.UID          `json:"uid"`
			Labels map[string]*string `json:"labels"`
		} `json:"metadata"`
	}
	patch.Metadata.UID, patch.Metadata.Labels = object.GetUID(), map[string]*string{}
	for _, key := range labels {
		patch.Metadata.Labels[key] = nil
	}
	text, _ := json.Marshal(patch) // It holds only strings.
	return ignoreNotFound(p.on(ctx, pack.RefOf(object), func(ctx context.Context, api dynamic.ResourceInterface) error {
		_, err := api.Patch(ctx, object.GetName(), types.MergePatchType, text, metav1.PatchOptions{FieldManager: fieldManager})
		return err
	}))
}

func (p packs) Delete(ctx context.Context, object *unstructured.Unstructured) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(object.GetUID())), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if object.GetDeletionTimestamp() != nil {
		return nil
	}
	return ignoreNotFound(p.on(ctx, pack.RefOf(object), func(ctx context.Context, api dynamic.ResourceInterface) error {
		return api.Delete(ctx, object.GetName(), options)
	}))
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
