package kubevirt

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
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/live"
)

var crdResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

const schemalessCRD = `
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

// instancetype is one of KubeVirt's common ones.
const instancetype = `
apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterInstancetype
metadata: {name: u1.medium}
spec: {cpu: {guest: 1}, memory: {guest: 4Gi}}
`

func (c *Cloud) installKinds(ctx context.Context, dir string) error {
	kinds := []struct {
		schema.GroupVersionResource
		kind, scope, subresources string
		// upstream is set if dir has it.
		upstream bool
	}{
		{vmResource, "VirtualMachine", "Namespaced", "status: {}", true},
		{instanceResource, "VirtualMachineInstance", "Namespaced", "", true},
		{volumeResource, "DataVolume", "Namespaced", "status: {}", true},
		{instancetypeResource, "VirtualMachineClusterInstancetype", "Cluster", "", false},
	}
	for _, k := range kinds {
		text := fmt.Appendf(nil, schemalessCRD, k.Resource, k.Group, k.Version, k.kind, k.scope, k.subresources)
		var err error
		if dir != "" && k.upstream {
			text, err = os.ReadFile(filepath.Join(dir, k.Group+"_"+k.Resource+".yaml"))
		}
		if err == nil {
			err = c.createFrom(ctx, crdResource, text)
		}
		if err != nil {
			return err
		}
	}
	for _, k := range kinds {
		if err := await(ctx, func() error { return c.discover(k.GroupVersionResource) }); err != nil {
			return err
		}
	}
	return await(ctx, func() error { return c.createFrom(ctx, instancetypeResource, []byte(instancetype)) })
}

func (c *Cloud) discover(resource schema.GroupVersionResource) error {
	_, lists, err := c.core.Discovery().ServerGroupsAndResources()
	for _, list := range lists {
		for _, served := range list.APIResources {
			if list.GroupVersion == resource.GroupVersion().String() && served.Name == resource.Resource {
				return nil
			}
		}
	}
	return errors.Join(fmt.Errorf("%s are not served", resource.Resource), err)
}

func (c *Cloud) createFrom(ctx context.Context, resource schema.GroupVersionResource, text []byte) error {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal(text, object); err != nil {
		return err
	}
	_, err := c.dynamic.Resource(resource).Create(ctx, object, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// await repeats attempt until it succeeds or ctx ends.
func await(ctx context.Context, attempt func() error) (err error) {
	if live.Retry(ctx, period, func() error { err = attempt(); return err }) != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	return nil
}
