// Package crd installs the custom kinds that the stand-ins serve.
package crd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/live"
)

var definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

const schemaless = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: %[5]s
  names: {plural: %[1]s, kind: %[4]s}
  versions:
  - name: %[3]s
    served: true
    storage: true
    subresources: {%[6]s}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

// Kind is a custom kind.
type Kind struct {
	schema.GroupVersionResource
	Name, Scope string
	// Status gives it that subresource.
	Status bool
	// Upstream is a directory that has its own CRD as GROUP_RESOURCE.yaml, or empty for one without a schema.
	Upstream string
}

// Install returns once every kind is served.
func Install(ctx context.Context, api dynamic.Interface, served discovery.DiscoveryInterface, kinds ...Kind) error {
	for _, k := range kinds {
		text, err := k.definition()
		if err == nil {
			err = Create(ctx, api.Resource(definitions), text)
		}
		if err != nil {
			return err
		}
	}
	for _, k := range kinds {
		if err := live.Await(ctx, func() error { return discover(served, k.GroupVersionResource) }); err != nil {
			return err
		}
	}
	return nil
}

func (k Kind) definition() ([]byte, error) {
	if k.Upstream != "" {
		return os.ReadFile(filepath.Join(k.Upstream, k.Group+"_"+k.Resource+".yaml"))
	}
	subresources := ""
	if k.Status {
		subresources = "status: {}"
	}
	return fmt.Appendf(nil, schemaless, k.Resource, k.Group, k.Version, k.Name, k.Scope, subresources), nil
}

func discover(api discovery.DiscoveryInterface, resource schema.GroupVersionResource) error {
	_, lists, err := api.ServerGroupsAndResources()
	for _, list := range lists {
		for _, served := range list.APIResources {
			if list.GroupVersion == resource.GroupVersion().String() && served.Name == resource.Resource {
				return nil
			}
		}
	}
	return errors.Join(fmt.Errorf("%s are not served", resource.Resource), err)
}

// Create makes the object in a YAML text, unless it exists.
func Create(ctx context.Context, api dynamic.ResourceInterface, text []byte) error {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(text, object); err != nil {
		return err
	}
	_, err := api.Create(ctx, object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
