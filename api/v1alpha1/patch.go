package v1alpha1

// Patch is a Talos machine config patch: a strategic merge of one or more
// documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
// the identity of the cluster or machine, or the version in an image tag.
//
// +kubebuilder:validation:XValidation:rule="has(self.file) || has(self.inline) || has(self.secretRef) || has(self.configMapRef)",message="set file, inline, secretRef or configMapRef"
type Patch struct {
	// File is the path of the patch, relative to the cluster file. It may be
	// encrypted with SOPS.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="false",message="the operator reads no file; lemnos compile bootstrap resolves this one"
	File string `json:"file,omitempty"`

	// Inline is the text of the patch.
	// +optional
	// +kubebuilder:validation:MaxLength=1048576
	Inline string `json:"inline,omitempty"`

	// SecretRef holds the patch for the operator, which shows none of its values.
	// The key defaults to patch.yaml.
	// +optional
	SecretRef *KeyRef `json:"secretRef,omitempty"`

	// ConfigMapRef holds the patch for the operator. The key defaults to patch.yaml.
	// +optional
	ConfigMapRef *KeyRef `json:"configMapRef,omitempty"`

	// Template expands the patch as a Go template, for each node.
	// +optional
	Template bool `json:"template,omitempty"`

	// Late applies the patch after the node's own patches.
	// +optional
	Late bool `json:"late,omitempty"`

	// Target is the document that JSON 6902 operations apply to. Defaults to
	// the v1alpha1 document.
	// +optional
	Target *PatchTarget `json:"target,omitempty"`
}

// PatchKey is the default key of a patch in a Secret or a ConfigMap.
const PatchKey = "patch.yaml"

// PatchTarget picks one document of a machine config.
type PatchTarget struct {
	// Kind is the document's kind, such as UserVolumeConfig.
	// +required
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// Name is its name, for the kinds that have one.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`
}

// ValuesSource supplies values that are never shown in a plan, diff or error.
//
// +kubebuilder:validation:XValidation:rule="has(self.file) != has(self.secretRef)",message="set file or secretRef"
type ValuesSource struct {
	// File is a YAML mapping of names to text, relative to the cluster file. It
	// may be encrypted with SOPS.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	// +kubebuilder:validation:XValidation:rule="false",message="the operator reads no file; lemnos compile bootstrap resolves this one"
	File string `json:"file,omitempty"`

	// SecretRef gives the operator each entry of a Secret as a value.
	// +optional
	SecretRef *Ref `json:"secretRef,omitempty"`

	// Key, if set, takes the whole file, of any format, as the value of that
	// name. Of a Secret it takes that one entry.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}
