package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Location is a place where VMs are made, and who may have them. Administrators own
// it. A pool names it, and never sees its credentials.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=lemnos
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Backend",type=string,JSONPath=`.status.backend`
// +kubebuilder:printcolumn:name="Machines",type=integer,JSONPath=`.status.machines`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name has at most 63 characters"
type Location struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what it should be.
	Spec LocationSpec `json:"spec"`

	// Status is what the operator last saw.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status LocationStatus `json:"status,omitzero"`
}

// LocationList is a list of Locations.
//
// +kubebuilder:object:root=true
type LocationList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Location `json:"items"`
}

// LocationSpec is one backend, and the terms of its use. An edit touches no machine that exists.
//
// +kubebuilder:validation:XValidation:rule="[has(self.kubevirt), has(self.hetzner), has(self.azure)].exists_one(set, set)",message="set exactly one of kubevirt, hetzner and azure"
// +kubebuilder:validation:XValidation:rule="has(self.kubevirt) == has(oldSelf.kubevirt) && has(self.hetzner) == has(oldSelf.hetzner)",message="the backend cannot change; make another Location"
type LocationSpec struct {
	// Namespaces are those whose clusters may make machines here. "*" stands for all.
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	Namespaces []string `json:"namespaces"`

	// Limits hold for all machines but those in tenants' own accounts.
	// +optional
	Limits Limits `json:"limits,omitzero"`

	// KubeVirt is the management cluster's.
	// +optional
	KubeVirt *KubeVirtLocation `json:"kubevirt,omitempty"`

	// Hetzner is Hetzner Cloud.
	// +optional
	Hetzner *HetznerLocation `json:"hetzner,omitempty"`

	// Azure is Microsoft Azure.
	// +optional
	Azure *AzureLocation `json:"azure,omitempty"`
}

// Backend returns the one that is set.
func (s LocationSpec) Backend() Backend {
	switch {
	case s.Hetzner != nil:
		return BackendHetzner
	case s.Azure != nil:
		return BackendAzure
	}
	return BackendKubeVirt
}

// Account returns the Location's own, or nil.
func (s LocationSpec) Account() *Account {
	switch {
	case s.Hetzner != nil && s.Hetzner.Account != nil:
		return &s.Hetzner.Account.Account
	case s.Azure != nil && s.Azure.Account != nil:
		return &s.Azure.Account.Account
	}
	return nil
}

// Limits are what may be made in a Location. One that is left out does not apply.
type Limits struct {
	// Types are server types, sizes or instance types. With them, a VirtualMachine
	// must have an instance type.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	Types []string `json:"types,omitzero"`

	// Machines counts those of all namespaces.
	// +optional
	// +kubebuilder:validation:Minimum=0
	Machines *int32 `json:"machines,omitempty"`

	// MachinesPerNamespace counts those of each.
	// +optional
	// +kubebuilder:validation:Minimum=0
	MachinesPerNamespace *int32 `json:"machinesPerNamespace,omitempty"`
}

// KubeVirtLocation is how VirtualMachines are made. Each lives in its cluster's tenant namespace.
type KubeVirtLocation struct {
	// StorageClass holds the disks. The default is the management cluster's.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	StorageClass string `json:"storageClass,omitempty"`

	// Network is a NetworkAttachmentDefinition, as NAMESPACE/NAME, to use in place of
	// the pod network, where an address does not outlast a restart.
	// +optional
	// +kubebuilder:validation:Pattern=`^[a-z0-9][-a-z0-9]*/[a-z0-9][-.a-z0-9]*$`
	// +kubebuilder:validation:MaxLength=317
	Network string `json:"network,omitempty"`

	// NodeSelector holds for every VirtualMachine.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	NodeSelector map[string]string `json:"nodeSelector,omitzero"`

	// Tolerable are the keys of the taints that a pool may tolerate.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=316
	Tolerable []string `json:"tolerable,omitzero"`
}

// HetznerLocation is Hetzner Cloud's API, and a project there.
type HetznerLocation struct {
	// Endpoint defaults to https://api.hetzner.cloud/v1. No pool can set it.
	// +optional
	// +kubebuilder:validation:Pattern=`^https://`
	// +kubebuilder:validation:MaxLength=2048
	Endpoint string `json:"endpoint,omitempty"`

	Trust `json:",inline"`

	// Account is the project. Without one, each pool must bring its own.
	// +optional
	Account *HetznerAccount `json:"account,omitempty"`
}

// AzureLocation is an Azure cloud, and a subscription there.
//
// +kubebuilder:validation:XValidation:rule="has(self.account) || !has(oldSelf.account)",message="the account cannot be taken away; make another Location"
type AzureLocation struct {
	// Endpoint is the resource manager, by default https://management.azure.com. No pool can set it.
	// +optional
	// +kubebuilder:validation:Pattern=`^https://`
	// +kubebuilder:validation:MaxLength=2048
	Endpoint string `json:"endpoint,omitempty"`

	// Authority issues the tokens, by default https://login.microsoftonline.com. No pool can set it.
	// +optional
	// +kubebuilder:validation:Pattern=`^https://`
	// +kubebuilder:validation:MaxLength=2048
	Authority string `json:"authority,omitempty"`

	Trust `json:",inline"`

	// Account is the subscription. Without one, each pool must bring its own.
	// +optional
	// +kubebuilder:validation:XValidation:rule="self.subscription == oldSelf.subscription && self.resourceGroup == oldSelf.resourceGroup",message="the subscription and the resource group cannot change; make another Location"
	Account *AzureAccount `json:"account,omitempty"`
}

// Trust is for an endpoint with a private CA.
type Trust struct {
	// CA is PEM certificates to trust in place of the system's.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	CA string `json:"ca,omitempty"`
}

// Account is what every cloud account has.
type Account struct {
	// SecretRef has the credentials. A Location's is in the manager's namespace, and a
	// pool's in its own. For Hetzner the entry is token. For Azure they are tenantID,
	// clientID and clientSecret.
	SecretRef Ref `json:"secretRef"`

	// Images are the Talos images that have been uploaded to the account.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	Images []CloudImage `json:"images,omitzero"`
}

// CloudImage is one image of the Image Factory, in a cloud.
type CloudImage struct {
	// TalosVersion is a release, such as v1.12.6.
	// +kubebuilder:validation:Pattern=`^v?[0-9]+[.][0-9]+[.][0-9]+(-[-.0-9A-Za-z]+)?$`
	// +kubebuilder:validation:MaxLength=64
	TalosVersion string `json:"talosVersion"`

	// SchematicID defaults to that of the image without extensions.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{64}$`
	SchematicID string `json:"schematicID,omitempty"`

	// Arch is amd64, the default, or arm64.
	// +optional
	// +kubebuilder:validation:Enum=amd64;arm64
	Arch string `json:"arch,omitempty"`

	// ID is a Hetzner snapshot's number, or an Azure image's resource ID.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	ID string `json:"id"`
}

// HetznerAccount is a project, and where in it servers go.
//
// +kubebuilder:validation:XValidation:rule="!has(self.private) || !self.private || has(self.networkID)",message="private takes a networkID"
type HetznerAccount struct {
	Account `json:",inline"`

	// Region is what Hetzner calls a location, such as fsn1.
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]{0,31}$`
	Region string `json:"region"`

	// NetworkID is a private network. With one, servers are reached at their address in it.
	// +optional
	// +kubebuilder:validation:Minimum=1
	NetworkID int64 `json:"networkID,omitempty"`

	// FirewallIDs apply to every server.
	// +optional
	// +kubebuilder:validation:MaxItems=5
	FirewallIDs []int64 `json:"firewallIDs,omitzero"`

	// Private gives servers no public address. It takes a network.
	// +optional
	Private bool `json:"private,omitempty"`
}

// AzureAccount is a subscription, and where in it machines go.
type AzureAccount struct {
	Account `json:",inline"`

	// Subscription is its ID.
	// +kubebuilder:validation:Pattern=`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`
	// +kubebuilder:validation:MaxLength=36
	Subscription string `json:"subscription"`

	// ResourceGroup holds the machines.
	// +kubebuilder:validation:Pattern=`^[-_.()A-Za-z0-9]*[-_()A-Za-z0-9]$`
	// +kubebuilder:validation:MaxLength=90
	ResourceGroup string `json:"resourceGroup"`

	// Region is what Azure calls a location, such as westeurope.
	// +kubebuilder:validation:Pattern=`^[a-z][a-z0-9]{0,63}$`
	Region string `json:"region"`

	// SubnetID is the resource ID of the subnet. Machines get no public address.
	// +kubebuilder:validation:Pattern=`^/subscriptions/`
	// +kubebuilder:validation:MaxLength=1024
	SubnetID string `json:"subnetID"`
}

// LocationStatus says whether a Location can be used.
type LocationStatus struct {
	// ObservedGeneration is that of the spec which this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Backend is kubevirt, hetzner or azure.
	// +optional
	Backend Backend `json:"backend,omitempty"`

	// Machines counts those that its limits apply to.
	// +optional
	Machines int32 `json:"machines"`

	// Conditions has Ready, and whatever else applies.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
