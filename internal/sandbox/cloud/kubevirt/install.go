package kubevirt

import (
	"context"

	"lemnos.dev/lemnos/internal/sandbox/crd"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

// instancetype is one of KubeVirt's common ones.
const instancetype = `
apiVersion: instancetype.kubevirt.io/v1beta1
kind: VirtualMachineClusterInstancetype
metadata: {name: u1.medium}
spec: {cpu: {guest: 1}, memory: {guest: 4Gi}}
`

func (c *Cloud) installKinds(ctx context.Context, dir string) error {
	if err := crd.Install(ctx, c.dynamic, c.core.Discovery(),
		crd.Kind{GroupVersionResource: vmResource, Name: "VirtualMachine", Scope: "Namespaced", Status: true, Upstream: dir},
		crd.Kind{GroupVersionResource: instanceResource, Name: "VirtualMachineInstance", Scope: "Namespaced", Upstream: dir},
		crd.Kind{GroupVersionResource: volumeResource, Name: "DataVolume", Scope: "Namespaced", Status: true, Upstream: dir},
		crd.Kind{GroupVersionResource: instancetypeResource, Name: "VirtualMachineClusterInstancetype", Scope: "Cluster"},
	); err != nil {
		return err
	}
	return live.Await(ctx, func() error { return crd.Create(ctx, c.dynamic.Resource(instancetypeResource), []byte(instancetype)) })
}
