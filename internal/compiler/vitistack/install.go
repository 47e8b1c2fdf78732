package vitistack

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/version"
)

// The Talos releases from which kernel arguments come from the image: under
// UEFI, and then by default also under GRUB.
var (
	bootsUKI    = version.MustParse("1.10.0")
	grubUsesUKI = version.MustParse("1.12.0")
)

var factoryInstaller = regexp.MustCompile(`^([^/]+)/([a-z0-9-]+)-installer(-secureboot)?/([0-9a-f]{64})$`)

// install carries over talosConfig.install, which Talos keeps under machine.
func (m *importer) install(t talosConfig) {
	s := &m.draft.Cluster.Spec
	own, nested := m.section(t.field, "install"), m.section(t.machine, "install")
	t.take(own.name)
	take := func(to diag.Path, name string) field { return m.first(to, own.take(name), nested.take(name)) }

	m.image(take("spec.image", "image"))
	m.leaveOut(take("", "bootloader"), "Talos always installs a boot loader", "Nothing needs doing.")
	disk := take("spec.install", "disk")
	if path := m.text(disk); path != "" {
		s.Install = &v1alpha1.Install{Disk: path}
	} else if own.child("diskSelector").empty() && nested.child("diskSelector").empty() {
		s.Install = &v1alpha1.Install{Disk: scaffold.DefaultDisk}
		m.report(disk, diag.Warnf("", "not set, so Talos is installed on %s", scaffold.DefaultDisk).
			WithFix("Check spec.install.disk in the cluster file. Installing erases that disk."))
	}

	args := take("", "extraKernelArgs")
	if !args.empty() {
		t.machine.put("install.extraKernelArgs", args.node)
		m.kernelArgs(args, t)
	}
	for _, f := range own.entries() {
		if f = take("", f.name); f.node != nil {
			put(t.machine.node, []string{"install", f.name}, f.node)
		}
	}
	if t.machine.child("install").empty() {
		t.machine.take("install")
	}
}

func (m *importer) kernelArgs(args field, t talosConfig) {
	if m.contract.Compare(bootsUKI) >= 0 {
		m.report(args, diag.Warnf("", "kept, but Talos ignores these arguments on a machine that it installs under UEFI").
			WithFix("For such machines, build them into the image with spec.image.kernelArgs."))
	}
	// Talos refuses the arguments together with this default.
	if m.contract.Compare(grubUsesUKI) >= 0 && t.machine.child("install.grubUseUKICmdline").node == nil {
		t.machine.put("install.grubUseUKICmdline", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: "false"})
	}
}

func (m *importer) image(f field) {
	s := &m.draft.Cluster.Spec
	if m.text(f) == "" {
		return
	}
	repository, variant := m.untag(f, s.TalosVersion, "talosVersion")
	if variant != "" {
		m.report(f, diag.Warnf("", "its tag becomes %s, without %s", s.TalosVersion, variant).WithFix("Make sure that the registry has that tag."))
	}
	parts := factoryInstaller.FindStringSubmatch(repository)
	if parts == nil {
		s.Image = &v1alpha1.Image{Installer: repository}
		return
	}
	s.Image = &v1alpha1.Image{SchematicID: parts[4]}
	if parts[1] != "factory.talos.dev" {
		s.Image.Factory = parts[1]
	}
	if parts[2] != "metal" {
		s.Image.Platform = parts[2]
	}
	if parts[3] != "" {
		s.Image.SecureBoot = new(true)
	}
}

// untag splits an image into its repository and what follows the version in its
// tag, such as -slim. It names another version or a digest, which would be lost.
func (m *importer) untag(f field, want, setting string) (repository, variant string) {
	repository, _, pinned := strings.Cut(f.node.Value, "@")
	tag := want
	if i := strings.LastIndex(repository, ":"); i > strings.LastIndex(repository, "/") {
		repository, tag = repository[:i], repository[i+1:]
	}
	variant, same := strings.CutPrefix(tag, want)
	if !same || variant != "" && variant[0] != '-' {
		m.report(f, diag.Warnf("", "its tag %s becomes %s, since the tag follows spec.%s", tag, want, setting).WithFix("Check which of the two is right."))
		return repository, ""
	}
	if pinned {
		m.report(f, diag.Warnf("", "its digest is not carried over, since the tag follows spec.%s", setting).
			WithFix("Use a registry whose tags do not move."))
	}
	return repository, variant
}
