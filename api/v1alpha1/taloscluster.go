package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TalosCluster describes a Talos Linux Kubernetes cluster: its versions, its
// machines and their configuration.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=tc
type TalosCluster struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the cluster as it should be.
	// +required
	Spec TalosClusterSpec `json:"spec"`
}

// TalosClusterSpec is the cluster as it should be.
//
// +kubebuilder:validation:XValidation:rule="has(self.talosVersion)",message="talosVersion is required"
type TalosClusterSpec struct {
	// KubernetesVersion is the version of every Kubernetes component, such as
	// v1.34.3. Changing it is an upgrade, which restarts them.
	// +required
	// +kubebuilder:validation:MaxLength=64
	KubernetesVersion string `json:"kubernetesVersion"`

	// ConfigContract is the Talos minor, such as v1.12, whose defaults the
	// machine configs start from. Set it when the cluster is created and leave
	// it: upgrades do not need it to move, and moving it changes every config,
	// in fields that need a reboot.
	// +required
	// +kubebuilder:validation:MaxLength=64
	ConfigContract string `json:"configContract"`

	// ClusterEndpoint is the URL of the Kubernetes API: a VIP, a load balancer
	// or a control plane. A bare host means https and port 6443. It is also the
	// issuer of service account tokens, so a running cluster cannot change it.
	// +required
	// +kubebuilder:validation:MaxLength=300
	ClusterEndpoint string `json:"clusterEndpoint"`

	// ClusterName is the name in machine configs and credentials. Defaults to
	// metadata.name. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ClusterName string `json:"clusterName,omitempty"`

	// PodSubnets are the ranges that pods take addresses from, at most one per
	// IP family. Defaults to 10.244.0.0/16. A running cluster cannot change it.
	// +optional
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:MaxLength=43
	PodSubnets []string `json:"podSubnets,omitzero"`

	// ServiceSubnets are the ranges that Services take addresses from, at most
	// one per IP family. Defaults to 10.96.0.0/12. A running cluster cannot
	// change it.
	// +optional
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:MaxLength=43
	ServiceSubnets []string `json:"serviceSubnets,omitzero"`

	// DNSDomain is the domain of Services. Defaults to cluster.local. A running
	// cluster cannot change it.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	DNSDomain string `json:"dnsDomain,omitempty"`

	// CNI is the pod network. Talos installs flannel, the default. With cilium
	// or none it installs nothing, and Nodes are not Ready until a CNI arrives.
	// A running cluster cannot change between flannel and the others.
	// +optional
	CNI CNI `json:"cni,omitempty"`

	// APIServerCertSANs are further names and addresses for the certificate of
	// the Kubernetes API. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=253
	APIServerCertSANs []string `json:"apiServerCertSANs,omitzero"`

	// TalosEndpoints are the hosts, each with an optional port, through which
	// the Talos API of the nodes is reached. Each leads to a control plane, and
	// none may be a VIP. By default nodes are dialled at their own address.
	// Machine configs do not depend on this field.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=260
	TalosEndpoints []string `json:"talosEndpoints,omitzero"`

	// Secrets says where the cluster's CAs and tokens are.
	// +optional
	Secrets *SecretsSource `json:"secrets,omitempty"`

	// CAFingerprint pins the Talos CA, as "sha256:" and the hex digest of its
	// certificate, so that another cluster's secrets are refused.
	// +optional
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-fA-F]{64}$`
	// +kubebuilder:validation:MaxLength=71
	CAFingerprint string `json:"caFingerprint,omitempty"`

	// ValuesFrom supplies secret values for templates. A later source wins, and
	// values wins over them all.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	ValuesFrom []ValuesSource `json:"valuesFrom,omitzero"`

	// Template expands each text field of this spec as a Go template that sees
	// the cluster's .Values, so that a name or an address can stay encrypted.
	// Patches have a switch of their own.
	// +optional
	Template bool `json:"template,omitempty"`

	// Profiles are named machine settings. They apply after those of the
	// control plane or pool that lists them, and before a node's own.
	// +optional
	// +kubebuilder:validation:MaxProperties=256
	Profiles map[string]Profile `json:"profiles,omitzero"`

	// MachineSettings apply to every machine.
	MachineSettings `json:",inline"`

	// ControlPlane is the machines that run etcd and the Kubernetes API.
	// +required
	ControlPlane ControlPlane `json:"controlPlane"`

	// Rollout sets the pace of changes to running nodes.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// Backup says where backups go, who can read them and how long they are kept.
	// +optional
	Backup *Backup `json:"backup,omitempty"`

	// Workers are the pools of machines that run workloads.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Workers []Pool `json:"workers,omitzero"`
}

// CNI names a pod network.
//
// +kubebuilder:validation:Enum=flannel;cilium;none
type CNI string

// The pod networks.
const (
	CNIFlannel CNI = "flannel"
	CNICilium  CNI = "cilium"
	CNINone    CNI = "none"
)

// SecretsSource says where a cluster's secrets are.
type SecretsSource struct {
	// File is in the format of `talosctl gen secrets`, plain or encrypted with
	// SOPS, and relative to the cluster file. Defaults to secrets.sops.yaml or
	// secrets.yaml. A missing file is an error: it is never generated again.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	File string `json:"file,omitempty"`
}

// ControlPlane is the machines that run etcd and the Kubernetes API. It either
// lists its nodes or gives a count.
//
// +kubebuilder:validation:XValidation:rule="has(self.nodes) != has(self.replicas)",message="set nodes or replicas"
type ControlPlane struct {
	// VIP is an address that the control planes share for the Kubernetes API.
	// It must be in their layer 2 network. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	VIP string `json:"vip,omitempty"`

	// AllowScheduling lets workloads run on the control planes. A change needs
	// no reboot.
	// +optional
	AllowScheduling bool `json:"allowScheduling,omitempty"`

	// Profiles names the profiles for the control planes, a later one winning.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	Profiles []string `json:"profiles,omitzero"`

	// MachineSettings apply to every control plane.
	MachineSettings `json:",inline"`

	// Nodes are the control planes. Use an odd number.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=15
	Nodes []Node `json:"nodes,omitzero"`

	// Replicas is how many control planes to get from machineTemplate. The
	// command line checks such a cluster, and cannot apply it.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=15
	Replicas *int32 `json:"replicas,omitempty"`

	// MachineTemplate says where counted control planes come from.
	// +optional
	MachineTemplate *MachineTemplate `json:"machineTemplate,omitempty"`
}

// Pool is a group of workers that share settings. It either lists its nodes or
// gives a count.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.nodes) && has(self.replicas))",message="set nodes or replicas, not both"
type Pool struct {
	// Name identifies the pool.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// Profiles names the profiles for the pool's machines, a later one winning.
	// +optional
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=63
	Profiles []string `json:"profiles,omitzero"`

	// MachineSettings apply to every machine in the pool.
	MachineSettings `json:",inline"`

	// Nodes are the pool's machines.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=10000
	Nodes []Node `json:"nodes,omitzero"`

	// Rollout overrides the cluster's for this pool.
	// +optional
	Rollout *Rollout `json:"rollout,omitempty"`

	// Replicas is how many machines to get from machineTemplate. The command
	// line leaves such a pool alone.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Replicas *int32 `json:"replicas,omitempty"`

	// MachineTemplate says where counted machines come from.
	// +optional
	MachineTemplate *MachineTemplate `json:"machineTemplate,omitempty"`
}

// MachineTemplate says where counted machines come from.
type MachineTemplate struct {
	// Spec names the source.
	// +optional
	Spec MachineSource `json:"spec,omitzero"`
}

// MachineSource is a supply of machines.
type MachineSource struct {
	// Hosts takes machines from an inventory of servers.
	// +optional
	Hosts *HostSource `json:"hosts,omitempty"`
}

// HostSource takes machines from an inventory of servers.
type HostSource struct {
	// Selector picks servers by label. By default any will do.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}
