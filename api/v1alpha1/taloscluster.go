package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TalosCluster describes a Talos Linux Kubernetes cluster: its versions, its
// machines and their configuration.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=tc,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Machines",type=integer,JSONPath=`.status.machineCount`
// +kubebuilder:printcolumn:name="Talos",type=string,JSONPath=`.status.talosVersion`
// +kubebuilder:printcolumn:name="Kubernetes",type=string,JSONPath=`.status.kubernetesVersion`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 49 && !self.metadata.name.contains('.')",message="metadata.name is part of a namespace's name, so it has at most 49 characters and no dot"
type TalosCluster struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the cluster as it should be.
	// +required
	Spec TalosClusterSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status TalosClusterStatus `json:"status,omitzero"`
}

// TalosClusterList is a list of TalosClusters.
//
// +kubebuilder:object:root=true
type TalosClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []TalosCluster `json:"items"`
}

// TalosClusterSpec is the cluster as it should be.
//
// +kubebuilder:validation:XValidation:rule="has(self.talosVersion)",message="talosVersion is required"
// +kubebuilder:validation:XValidation:rule="has(self.secrets) && (has(self.secrets.secretRef) || has(self.secrets.generate) && self.secrets.generate)",message="set secrets.secretRef, or for a new cluster secrets.generate; lemnos compile bootstrap does that for a cluster file"
// +kubebuilder:validation:XValidation:rule="!(has(self.mode) && self.mode == 'import' && has(self.secrets) && has(self.secrets.generate) && self.secrets.generate)",message="mode import takes the running cluster's secrets in secrets.secretRef, not secrets.generate"
// +kubebuilder:validation:XValidation:rule="!has(self.talosVersion) || self.talosVersion.matches('^v?[0-9]+[.][0-9]+[.][0-9]+(-.+)?$|[{][{]')",message="talosVersion must be a full version, such as v1.12.6"
// +kubebuilder:validation:XValidation:rule="has(self.clusterEndpoint) || has(self.controlPlane.hosted) || has(self.controlPlane.external)",message="clusterEndpoint is required"
// +kubebuilder:validation:XValidation:rule="self.?capi.?enabled.orValue(false) == oldSelf.?capi.?enabled.orValue(false)",message="a cluster cannot move to or from Cluster API"
type TalosClusterSpec struct {
	// KubernetesVersion is the version of every Kubernetes component, such as
	// v1.34.3. Changing it is an upgrade, which restarts them.
	// +required
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?[0-9]+[.][0-9]+[.][0-9]+(-.+)?$|[{][{]')",message="kubernetesVersion must be a full version, such as v1.34.3"
	KubernetesVersion string `json:"kubernetesVersion"`

	// ConfigContract is the Talos minor, such as v1.12, whose defaults the
	// machine configs start from. Set it when the cluster is created and leave
	// it: upgrades do not need it to move, and moving it changes every config,
	// in fields that need a reboot.
	// +required
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?[0-9]+[.][0-9]+([.].+)?$|[{][{]')",message="configContract must be a Talos minor, such as v1.12"
	ConfigContract string `json:"configContract"`

	// ClusterEndpoint is the URL of the Kubernetes API: a VIP, a load balancer
	// or a control plane. A bare host means https and port 6443. It is also the
	// issuer of service account tokens, so a running cluster cannot change it.
	// It is required unless the control plane is hosted or external, and then
	// defaults to the address of that.
	// +optional
	// +kubebuilder:validation:MaxLength=300
	// +kubebuilder:validation:XValidation:rule="self != '' && (!self.contains('://') || self.startsWith('https://') || self.contains('{{'))",message="clusterEndpoint must be a host or an https URL"
	ClusterEndpoint string `json:"clusterEndpoint,omitempty"`

	// ClusterName is the name in machine configs and credentials. Defaults to
	// metadata.name. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ClusterName string `json:"clusterName,omitempty"`

	// PodSubnets are the ranges that pods take addresses from, at most one per
	// IP family. Defaults to 10.244.0.0/16, or 10.243.0.0/16 under a hosted control
	// plane. A running cluster cannot change it.
	// +optional
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="self.all(s, isCIDR(s) || s.contains('{{'))",message="each of podSubnets must be a range, such as 10.0.0.0/16"
	PodSubnets []string `json:"podSubnets,omitzero"`

	// ServiceSubnets are the ranges that Services take addresses from, at most
	// one per IP family. Defaults to 10.96.0.0/12, or 10.95.0.0/16 under a hosted
	// control plane. A running cluster cannot change it.
	// +optional
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:items:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="self.all(s, isCIDR(s) || s.contains('{{'))",message="each of serviceSubnets must be a range, such as 10.0.0.0/16"
	ServiceSubnets []string `json:"serviceSubnets,omitzero"`

	// DNSDomain is the domain of Services. Defaults to cluster.local. A running
	// cluster cannot change it.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	DNSDomain string `json:"dnsDomain,omitempty"`

	// CNI is the pod network. Talos installs flannel, the default. With cilium
	// or none it installs nothing, and Nodes are not Ready until a CNI arrives.
	// With cilium, the machines also get its kernel settings.
	// A running cluster cannot change between flannel and the others.
	// +optional
	CNI CNI `json:"cni,omitempty"`

	// CNIPack is the pack that brings the pod network, with the cni cilium or none.
	// +optional
	CNIPack *CNIPack `json:"cniPack,omitempty"`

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

	// ControlPlane is what runs etcd and the Kubernetes API.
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

	// Allow lists standing consents, each as for --allow: WHAT or WHAT=NODE.
	// Under the operator, no entry stands in for the approval of a run.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=300
	// +kubebuilder:validation:items:Pattern=`^(new-cluster|(wipe|downgrade|drop-extension|rename|overwrite-drift|retry)(=.+)?)$`
	Allow []string `json:"allow,omitzero"`

	// Mode is for the operator. With bootstrap, the default, it forms the cluster
	// unless that runs already. With import it never does, and adopts a running
	// cluster without changing it.
	// +optional
	Mode Mode `json:"mode,omitempty"`

	// Role is management for the cluster that the operator runs on, whose runs
	// then tolerate control planes and cordons. The default is tenant.
	// +optional
	Role ClusterRole `json:"role,omitempty"`

	// Suspend stops the operator's run at a safe point, and starts no other but a
	// backup, a restore or a reset. The status and the credentials are kept current.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// Drift is what the operator does about a machine or a pack that somebody else has
	// changed. With report, the default, it leaves that alone. With
	// correct it undoes the change, up to three times in an hour, and never by a downgrade.
	// +optional
	Drift DriftPolicy `json:"drift,omitempty"`

	// Executor says what carries out the operator's plans for this cluster.
	// +optional
	Executor *Executor `json:"executor,omitempty"`

	// CAPI has Cluster API make and replace the cluster's machines.
	// +optional
	CAPI *CAPI `json:"capi,omitempty"`
}

// CAPI is the settings of a cluster that is built on Cluster API.
type CAPI struct {
	// Enabled cannot change. With it, each change to a machine replaces that
	// machine, and wipes its Host.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// FailureDomains are values of the Hosts' label topology.kubernetes.io/zone, over
	// which new control planes are spread.
	// +optional
	// +listType=set
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=63
	FailureDomains []string `json:"failureDomains,omitzero"`
}

// UsesCAPI reports whether Cluster API makes the cluster's machines.
func (s *TalosClusterSpec) UsesCAPI() bool { return s.CAPI != nil && s.CAPI.Enabled }

// Mode says how the operator comes by a cluster.
//
// +kubebuilder:validation:Enum=bootstrap;import
type Mode string

// The modes.
const (
	ModeBootstrap Mode = "bootstrap"
	ModeImport    Mode = "import"
)

// ClusterRole says whether the operator runs on a cluster.
//
// +kubebuilder:validation:Enum=management;tenant
type ClusterRole string

// The roles of a cluster.
const (
	RoleManagement ClusterRole = "management"
	RoleTenant     ClusterRole = "tenant"
)

// Executor is the settings of the Jobs that run for a cluster.
type Executor struct {
	// Image holds /lemnosd, and defaults to the manager's. It is given the
	// cluster's secrets.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image,omitempty"`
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

// CNIPack says where each front end finds the pack. A file that serves both has all three fields.
//
// +kubebuilder:validation:XValidation:rule="has(self.name) || has(self.path)",message="set name for the operator, or path and digest for the command line"
// +kubebuilder:validation:XValidation:rule="has(self.path) == has(self.digest)",message="path and digest go together"
type CNIPack struct {
	// Name is that of the ClusterPack which the operator delivers.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// Path is the folder of the artifact that `lemnos apply` installs, relative to this file.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path,omitempty"`

	// Digest pins that artifact.
	// +optional
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest,omitempty"`
}

// SecretsSource says where a cluster's secrets are.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.secretRef) && has(self.generate) && self.generate)",message="set secretRef or generate, not both"
type SecretsSource struct {
	// File is in the format of `talosctl gen secrets`, plain or encrypted with
	// SOPS, and relative to the cluster file. Defaults to secrets.sops.yaml or
	// secrets.yaml. A missing file is an error: it is never generated again.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="false",message="the operator reads no file; lemnos compile bootstrap resolves this one"
	File string `json:"file,omitempty"`

	// SecretRef seeds the Secret in which the operator keeps the secrets. Its key
	// defaults to secrets.yaml. The command line ignores it.
	// +optional
	SecretRef *KeyRef `json:"secretRef,omitempty"`

	// Generate has the operator make the secrets of a new cluster, once. The
	// command line ignores it.
	// +optional
	Generate bool `json:"generate,omitempty"`
}

// KeyRef names an entry of a Secret or a ConfigMap in the referring object's namespace.
type KeyRef struct {
	// Name is that of the object.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Key is that of the entry.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// Ref names an object in the referring object's namespace.
type Ref struct {
	// Name is that of the object.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// ControlPlane is what runs etcd and the Kubernetes API. It lists its nodes, gives
// a count of them, or is hosted or external.
//
// +kubebuilder:validation:XValidation:rule="[has(self.nodes), has(self.replicas), has(self.hosted), has(self.external)].exists_one(set, set)",message="set nodes or replicas, or else hosted or external"
// +kubebuilder:validation:XValidation:rule="has(self.hosted) == has(oldSelf.hosted) && has(self.external) == has(oldSelf.external)",message="a cluster cannot move to or from a hosted or an external control plane"
// +kubebuilder:validation:XValidation:rule="has(self.replicas) == has(self.machineTemplate)",message="replicas and machineTemplate go together"
// +kubebuilder:validation:XValidation:rule="!has(self.nodes) || self.nodes.all(a, self.nodes.exists_one(b, a.address == b.address))",message="two of the nodes have the same address"
// +kubebuilder:validation:XValidation:rule="!has(self.nodes) || !has(self.vip) || self.nodes.all(n, n.address != self.vip)",message="vip must not be the address of a node"
type ControlPlane struct {
	// VIP is an address that the control planes share for the Kubernetes API.
	// It must be in their layer 2 network. A change needs no reboot.
	// +optional
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="isIP(self) || self.contains('{{')",message="vip must be an IP address"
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

	// Replicas is how many control planes to get from machineTemplate. Only
	// the operator can apply such a cluster.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=15
	Replicas *int32 `json:"replicas,omitempty"`

	// MachineTemplate says where counted control planes come from.
	// +optional
	MachineTemplate *MachineTemplate `json:"machineTemplate,omitempty"`

	// Hosted has Kamaji run the control plane. Only the operator can apply such a cluster.
	// +optional
	Hosted *HostedControlPlane `json:"hosted,omitempty"`

	// External joins the workers to a control plane that exists. Only the
	// operator can apply such a cluster.
	// +optional
	External *ExternalControlPlane `json:"external,omitempty"`
}
