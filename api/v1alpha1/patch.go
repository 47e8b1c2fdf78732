package v1alpha1

// Patch is a Talos machine config patch: a strategic merge of one or more
// documents, or a JSON 6902 list of operations. It may not change CAs, tokens,
// the identity of the cluster or machine, or the version in an image tag.
//
// +kubebuilder:validation:XValidation:rule="has(self.file) != has(self.inline)",message="set file or inline"
type Patch struct {
	// File is the path of the patch, relative to the cluster file. It may be
	// encrypted with SOPS.
	// +optional
	// +kubebuilder:validation:MaxLength=4096
	File string `json:"file,omitempty"`

	// Inline is the text of the patch.
	// +optional
	// +kubebuilder:validation:MaxLength=1048576
	Inline string `json:"inline,omitempty"`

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
type ValuesSource struct {
	// File is a YAML mapping of names to text, relative to the cluster file. It
	// may be encrypted with SOPS.
	// +required
	// +kubebuilder:validation:MaxLength=4096
	File string `json:"file"`

	// Key, if set, takes the whole file, of any format, as the value of that name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}
