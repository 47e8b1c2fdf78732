package cluster

import (
	"crypto/sha256"
	"encoding/hex"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// canonicalSchematic encodes to the bytes that the Image Factory hashes. The
// order of the fields and which of them may be omitted are part of the ID.
type canonicalSchematic struct {
	Overlay struct {
		Image   string            `yaml:"image"`
		Name    string            `yaml:"name"`
		Options map[string]string `yaml:"options,omitempty"`
	} `yaml:"overlay,omitempty"`
	Customization struct {
		EmbeddedMachineConfiguration string          `yaml:"embeddedMachineConfiguration,omitempty"`
		ExtraKernelArgs              []string        `yaml:"extraKernelArgs,omitempty"`
		Meta                         []canonicalMeta `yaml:"meta,omitempty"`
		SystemExtensions             struct {
			OfficialExtensions []string `yaml:"officialExtensions,omitempty"`
		} `yaml:"systemExtensions,omitempty"`
		Bootloader string `yaml:"bootloader,omitempty"`
		SecureBoot struct {
			EnrollKeys                   string `yaml:"enrollKeys,omitempty"`
			IncludeWellKnownCertificates bool   `yaml:"includeWellKnownCertificates,omitempty"`
		} `yaml:"secureboot,omitempty"`
		DiskImage struct {
			SectorSize int32 `yaml:"sectorSize,omitempty"`
		} `yaml:"diskImage,omitempty"`
	} `yaml:"customization"`
}

type canonicalMeta struct {
	Key   int32  `yaml:"key"`
	Value string `yaml:"value"`
}

const plainSchematic = "customization: {}\n"

// SchematicID computes, offline, the ID that the Image Factory gives s.
func SchematicID(s *v1alpha1.Schematic) string { return schematicID(schematicText(s)) }

func schematicID(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func schematicText(s *v1alpha1.Schematic) string {
	var canonical canonicalSchematic
	if o := s.Overlay; o != nil && o.Name != "" {
		canonical.Overlay.Image, canonical.Overlay.Name, canonical.Overlay.Options = o.Image, o.Name, o.Options
	}
	in, out := &s.Customization, &canonical.Customization
	out.EmbeddedMachineConfiguration = in.EmbeddedMachineConfiguration
	out.ExtraKernelArgs = in.ExtraKernelArgs
	for _, m := range in.Meta {
		out.Meta = append(out.Meta, canonicalMeta(m))
	}
	out.SystemExtensions.OfficialExtensions = in.SystemExtensions.OfficialExtensions
	out.Bootloader = in.Bootloader
	out.SecureBoot.EnrollKeys = in.SecureBoot.EnrollKeys
	out.SecureBoot.IncludeWellKnownCertificates = in.SecureBoot.IncludeWellKnownCertificates
	out.DiskImage.SectorSize = in.DiskImage.SectorSize

	data, err := yaml.Marshal(&canonical)
	if err != nil {
		panic("encode a struct of strings and numbers: " + err.Error())
	}
	return string(data)
}
