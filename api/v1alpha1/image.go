package v1alpha1

// Image says which Talos image to install. Its content is given in one of four
// ways: extensions, kernelArgs and overlay; a schematic; a schematicID; or an
// installer. A layer that uses another way replaces the outer layer's.
type Image struct {
	// Extensions are official system extensions, such as siderolabs/iscsi-tools.
	// Their order is part of the schematic ID.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=253
	Extensions []string `json:"extensions,omitzero"`

	// KernelArgs are added to the kernel command line.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=1024
	KernelArgs []string `json:"kernelArgs,omitzero"`

	// Overlay adds support for a single-board computer. {} removes an outer one.
	// +optional
	Overlay *Overlay `json:"overlay,omitempty"`

	// Schematic is a whole Image Factory schematic.
	// +optional
	Schematic *Schematic `json:"schematic,omitempty"`

	// SchematicID names a schematic that the factory already has.
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9a-fA-F]{64}$`
	// +kubebuilder:validation:MaxLength=64
	SchematicID string `json:"schematicID,omitempty"`

	// Installer is an image repository to use instead of a factory. Its tag is
	// always talosVersion.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	Installer string `json:"installer,omitempty"`

	// SecureBoot picks the signed image. Defaults to false. It must match how
	// the machine boots.
	// +optional
	SecureBoot *bool `json:"secureBoot,omitempty"`

	// Platform is the Talos platform, such as nocloud. Defaults to metal.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Platform string `json:"platform,omitempty"`

	// Arch is amd64 or arm64. It picks the boot media, and no config depends on
	// it. Defaults to arm64 with an overlay, and else to amd64.
	// +optional
	// +kubebuilder:validation:Enum=amd64;arm64
	Arch string `json:"arch,omitempty"`

	// Factory is the host of an Image Factory, after http:// if it serves no
	// TLS. Defaults to factory.talos.dev.
	// +optional
	// +kubebuilder:validation:MaxLength=260
	Factory string `json:"factory,omitempty"`
}

// Overlay is an Image Factory overlay.
type Overlay struct {
	// Image holds the overlay, such as siderolabs/sbc-raspberrypi.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Image string `json:"image,omitempty"`

	// Name is the board, such as rpi_generic.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name,omitempty"`

	// Options are passed to the overlay's installer, as text.
	// +optional
	// +kubebuilder:validation:MaxProperties=32
	Options map[string]string `json:"options,omitzero"`
}

// Schematic is an Image Factory schematic, in the factory's own format.
type Schematic struct {
	// Overlay adds support for a single-board computer.
	// +optional
	Overlay *Overlay `json:"overlay,omitempty"`

	// Customization is what the image adds to Talos.
	// +optional
	Customization Customization `json:"customization,omitzero"`
}

// Customization is what an image adds to Talos.
type Customization struct {
	// EmbeddedMachineConfiguration is config that is built into the image.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	EmbeddedMachineConfiguration string `json:"embeddedMachineConfiguration,omitempty"`

	// ExtraKernelArgs are added to the kernel command line.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=1024
	ExtraKernelArgs []string `json:"extraKernelArgs,omitzero"`

	// Meta is the initial content of the META partition.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	Meta []MetaValue `json:"meta,omitzero"`

	// SystemExtensions are the extensions to include.
	// +optional
	SystemExtensions SystemExtensions `json:"systemExtensions,omitzero"`

	// Bootloader is dual-boot, sd-boot or grub. By default the factory chooses.
	// +optional
	// +kubebuilder:validation:Enum=dual-boot;sd-boot;grub
	Bootloader string `json:"bootloader,omitempty"`

	// SecureBoot tunes Secure Boot images.
	// +optional
	SecureBoot SecureBootOptions `json:"secureboot,omitzero"`

	// DiskImage tunes disk images.
	// +optional
	DiskImage DiskImageOptions `json:"diskImage,omitzero"`
}

// MetaValue is one entry of the META partition.
type MetaValue struct {
	// Key is the entry's tag.
	// +required
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=255
	Key int32 `json:"key"`

	// Value is its content.
	// +required
	// +kubebuilder:validation:MaxLength=65536
	Value string `json:"value"`
}

// SystemExtensions lists the extensions in an image.
type SystemExtensions struct {
	// OfficialExtensions are names such as siderolabs/iscsi-tools.
	// +optional
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=253
	OfficialExtensions []string `json:"officialExtensions,omitzero"`
}

// SecureBootOptions tune Secure Boot images.
type SecureBootOptions struct {
	// EnrollKeys is off, manual, if-safe or force.
	// +optional
	// +kubebuilder:validation:Enum="off";manual;if-safe;force
	EnrollKeys string `json:"enrollKeys,omitempty"`

	// IncludeWellKnownCertificates also trusts the common UEFI certificates.
	// +optional
	IncludeWellKnownCertificates bool `json:"includeWellKnownCertificates,omitempty"`
}

// DiskImageOptions tune disk images.
type DiskImageOptions struct {
	// SectorSize is in bytes. Defaults to 512.
	// +optional
	// +kubebuilder:validation:Minimum=512
	SectorSize int32 `json:"sectorSize,omitempty"`
}
