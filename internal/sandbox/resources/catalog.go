package resources

import (
	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/etcd"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/siderolabs/talos/pkg/machinery/resources/secrets"
	"github.com/siderolabs/talos/pkg/machinery/resources/time"
	"github.com/siderolabs/talos/pkg/machinery/resources/v1alpha1"
)

var namespaces = []resource.Namespace{
	cluster.NamespaceName, config.NamespaceName, etcd.NamespaceName, hardware.NamespaceName, k8s.ControlPlaneNamespaceName,
	k8s.NamespaceName, network.NamespaceName, runtime.NamespaceName, secrets.NamespaceName,
}

// catalog is every type that a host serves, with the controller that owns it on Talos.
var catalog = []struct {
	kind  meta.ResourceWithRD
	owner resource.Owner
}{
	{&BootID{}, "runtime.BootIDController"},
	{&block.DiscoveredVolume{}, "block.DiscoveryController"},
	{&block.Disk{}, "block.DisksController"},
	{&block.SystemDisk{}, "block.SystemDiskController"},
	{&block.VolumeStatus{}, "block.VolumeManagerController"},
	{&cluster.Identity{}, "cluster.NodeIdentityController"},
	{&cluster.Info{}, "cluster.InfoController"},
	{&cluster.Member{}, "cluster.MemberController"},
	{&config.MachineConfig{}, ""},
	{&config.MachineType{}, "config.MachineTypeController"},
	{&etcd.Member{}, "etcd.MemberController"},
	{&hardware.MemoryModule{}, "hardware.SystemInfoController"},
	{&hardware.Processor{}, "hardware.SystemInfoController"},
	{&hardware.SystemInformation{}, "hardware.SystemInfoController"},
	{&k8s.APIServerConfig{}, "k8s.ControlPlaneAPIServerController"},
	{&k8s.ControllerManagerConfig{}, "k8s.ControlPlaneControllerManagerController"},
	{&k8s.Endpoint{}, "k8s.EndpointController"},
	{&k8s.KubeletSpec{}, "k8s.KubeletSpecController"},
	{&k8s.Manifest{}, "k8s.ManifestController"},
	{&k8s.NodeStatus{}, "k8s.NodeStatusController"},
	{&k8s.Nodename{}, "k8s.NodenameController"},
	{&k8s.SchedulerConfig{}, "k8s.ControlPlaneSchedulerController"},
	{&k8s.StaticPod{}, "k8s.ControlPlaneStaticPodController"},
	{&k8s.StaticPodStatus{}, "k8s.KubeletStaticPodController"},
	{&network.AddressStatus{}, "network.AddressStatusController"},
	{&network.HardwareAddr{}, "network.HardwareAddrController"},
	{&network.HostnameStatus{}, "network.HostnameSpecController"},
	{&network.LinkStatus{}, "network.LinkStatusController"},
	{&network.NodeAddress{}, "network.NodeAddressController"},
	{&network.Status{}, "network.StatusController"},
	{&runtime.Diagnostic{}, "runtime.DiagnosticsController"},
	{&runtime.ExtensionStatus{}, "runtime.ExtensionStatusController"},
	{&runtime.MachineStatus{}, "runtime.MachineStatusController"},
	{&runtime.PlatformMetadata{}, "network.PlatformConfigApplyController"},
	{&runtime.SecurityState{}, "runtime.SecurityStateController"},
	{&runtime.Version{}, "runtime.VersionController"},
	{&k8s.SecretsStatus{}, "k8s.RenderSecretsStaticPodController"},
	{&secrets.EtcdRoot{}, "secrets.RootEtcdController"},
	{&secrets.KubernetesRoot{}, "secrets.RootKubernetesController"},
	{&secrets.OSRoot{}, "secrets.RootOSController"},
	{&time.Status{}, "time.SyncController"},
	{&v1alpha1.Service{}, "v1alpha1.ServiceController"},
}
