package cluster

import (
	"cmp"
	"regexp"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

const (
	defaultFactory  = "factory.talos.dev"
	defaultPlatform = "metal"
)

// repositorySyntax is an image name without a tag or digest.
var repositorySyntax = regexp.MustCompile(`^([A-Za-z0-9.-]+|\[[0-9a-fA-F:]+\])(:\d+)?(/[a-z0-9][a-z0-9._-]*)+$`)

// Image is the Talos image of a node, apart from its version.
type Image struct {
	// SchematicID is empty if Installer is set.
	SchematicID string
	// Installer is a repository to use instead of the factory.
	Installer string
	// Factory is a host, and PlainHTTP is set if it serves no TLS.
	Factory    string
	PlainHTTP  bool
	Platform   string
	Arch       string
	SecureBoot bool
	// Schematic is the text that SchematicID is the hash of, if the spec gives it.
	Schematic string
	// Extensions is nil if the spec gives only an ID or an installer.
	Extensions []string
	// Overlay is the name of the board overlay, if the spec gives one.
	Overlay string
}

// Repository returns the name of the installer image, without a tag.
func (i Image) Repository() string {
	if i.Installer != "" {
		return i.Installer
	}
	flavour := i.Platform + "-installer"
	if i.SecureBoot {
		flavour += "-secureboot"
	}
	return i.Factory + "/" + flavour + "/" + i.SchematicID
}

// imageLayer is the image settings in force at one level of the spec.
type imageLayer struct {
	// parts is set field by field, by extensions, kernelArgs and overlay. At
	// most one of parts, whole, id and installer is in use.
	parts     v1alpha1.Schematic
	whole     *v1alpha1.Schematic
	id        string
	installer string

	factory, platform, arch string
	plainHTTP, secureBoot   bool
	// text is the schematic that parts or whole amount to, once a layer has set either.
	text string
}

// image checks the image settings at field, and returns them laid over outer.
func (r *resolver) image(outer imageLayer, field diag.Path, in *v1alpha1.Image) imageLayer {
	l := outer
	if in.SecureBoot != nil {
		l.secureBoot = *in.SecureBoot
	}
	if in.Platform != "" && r.dnsName(field.Child("platform"), strings.ToLower(in.Platform)) {
		l.platform = in.Platform
	}
	if in.Arch != "" {
		l.arch = oneOf(r, field.Child("arch"), in.Arch, "amd64", "arm64")
	}
	if in.Factory != "" {
		l.factory, l.plainHTTP = strings.CutPrefix(strings.TrimSuffix(strings.TrimPrefix(in.Factory, "https://"), "/"), "http://")
		if !repositorySyntax.MatchString(l.factory + "/installer") {
			r.Add(diag.Errorf(field.Child("factory"), "not a registry host").WithFix("Write one such as %s.", defaultFactory))
		}
	}

	hasParts := in.Extensions != nil || in.KernelArgs != nil || in.Overlay != nil
	switch count(hasParts, in.Schematic != nil, in.SchematicID != "", in.Installer != "") {
	case 0:
		return l
	case 1:
	default:
		r.Add(diag.Errorf(field, "the image is described in more than one way").
			WithFix("Keep one of: extensions, kernelArgs and overlay; schematic; schematicID; installer."))
	}

	l.whole, l.id, l.installer = in.Schematic, strings.ToLower(in.SchematicID), in.Installer
	l.parts = v1alpha1.Schematic{}
	if hasParts {
		l.parts = overlayParts(outer.parts, in)
	}
	r.checkImageContent(field, in)
	l.text = schematicText(cmp.Or(l.whole, &l.parts))
	return l
}

func overlayParts(s v1alpha1.Schematic, in *v1alpha1.Image) v1alpha1.Schematic {
	if in.Extensions != nil {
		s.Customization.SystemExtensions.OfficialExtensions = in.Extensions
	}
	if in.KernelArgs != nil {
		s.Customization.ExtraKernelArgs = in.KernelArgs
	}
	if in.Overlay != nil {
		s.Overlay = in.Overlay
	}
	return s
}

func count(conditions ...bool) int {
	n := 0
	for _, c := range conditions {
		if c {
			n++
		}
	}
	return n
}

func (r *resolver) checkImageContent(field diag.Path, in *v1alpha1.Image) {
	r.checkExtensions(field.Child("extensions"), in.Extensions)
	r.checkOverlay(field.Child("overlay"), in.Overlay)
	if in.Schematic != nil {
		r.checkSchematic(field.Child("schematic"), in.Schematic)
	}
	if in.SchematicID != "" && !sha256Hex.MatchString(strings.ToLower(in.SchematicID)) {
		r.Add(diag.Errorf(field.Child("schematicID"), "%q is not a schematic ID", in.SchematicID).
			WithFix("Copy the 64 hex digits that the Image Factory gave."))
	}
	if in.Installer != "" && !repositorySyntax.MatchString(in.Installer) {
		r.Add(diag.Errorf(field.Child("installer"), "%q is not an image repository", in.Installer).
			WithFix("Write one such as registry.example.com/talos/installer, without a tag. The tag is talosVersion."))
	}
}

func (r *resolver) checkExtensions(field diag.Path, names []string) {
	seen := map[string]bool{}
	for i, name := range names {
		if !repositorySyntax.MatchString(name) {
			r.Add(diag.Errorf(field.Index(i), "%q is not the name of an official extension", name).
				WithFix("Write one such as siderolabs/iscsi-tools, without a version."))
		} else if seen[name] {
			r.Add(diag.Warnf(field.Index(i), "%s is listed twice", name).WithFix("Remove one. That changes the schematic ID."))
		}
		seen[name] = true
	}
}

func (r *resolver) checkOverlay(field diag.Path, o *v1alpha1.Overlay) {
	if o != nil && (o.Image == "" || o.Name == "") && (o.Image != "" || o.Name != "" || len(o.Options) > 0) {
		r.Add(diag.Errorf(field, "an overlay needs both image and name").
			WithFix("Write one such as {image: siderolabs/sbc-raspberrypi, name: rpi_generic}."))
	}
}

func (r *resolver) checkSchematic(field diag.Path, s *v1alpha1.Schematic) {
	r.checkOverlay(field.Child("overlay"), s.Overlay)
	c, at := &s.Customization, field.Child("customization")
	r.checkExtensions(at.Child("systemExtensions").Child("officialExtensions"), c.SystemExtensions.OfficialExtensions)
	oneOf(r, at.Child("bootloader"), c.Bootloader, "dual-boot", "sd-boot", "grub")
	oneOf(r, at.Child("secureboot").Child("enrollKeys"), c.SecureBoot.EnrollKeys, "off", "manual", "if-safe", "force")
	for i, m := range c.Meta {
		r.inRange(at.Child("meta").Index(i).Child("key"), m.Key, 0, 255)
	}
	if size := c.DiskImage.SectorSize; size != 0 {
		r.inRange(at.Child("diskImage").Child("sectorSize"), size, 512, 65536)
	}
}

func (l *imageLayer) resolve() Image {
	image := Image{
		SchematicID: l.id,
		Installer:   l.installer,
		Factory:     cmp.Or(l.factory, defaultFactory),
		PlainHTTP:   l.plainHTTP,
		Platform:    cmp.Or(l.platform, defaultPlatform),
		Arch:        cmp.Or(l.arch, "amd64"),
		SecureBoot:  l.secureBoot,
	}
	if l.id == "" && l.installer == "" {
		s := cmp.Or(l.whole, &l.parts)
		image.Schematic = cmp.Or(l.text, plainSchematic)
		image.SchematicID = schematicID(image.Schematic)
		image.Extensions = append([]string{}, s.Customization.SystemExtensions.OfficialExtensions...)
		if s.Overlay != nil && s.Overlay.Name != "" {
			image.Overlay, image.Arch = s.Overlay.Name, cmp.Or(l.arch, "arm64")
		}
	}
	return image
}
