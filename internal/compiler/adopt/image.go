package adopt

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	kubeyaml "sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const (
	installerPath  = "machine.install.image"
	stockInstaller = "ghcr.io/siderolabs/installer"
	// stockEnds is the first Talos minor that has no stock installer.
	stockEnds = 14
	// maxShuffled is the most extensions whose every order is tried.
	maxShuffled = 6
)

var imagePaths = map[machineconfig.Component]string{
	machineconfig.Kubelet: "machine.kubelet.image", machineconfig.APIServer: "cluster.apiServer.image", machineconfig.Proxy: "cluster.proxy.image",
	machineconfig.ControllerManager: "cluster.controllerManager.image", machineconfig.Scheduler: "cluster.scheduler.image",
}

// runs reports whether the node's config decides a component's version.
func (n *node) runs(c machineconfig.Component) bool {
	return c == machineconfig.Kubelet || n.ControlPlane && !n.Config.Disabled(c)
}

// kubernetesVersion returns the version that every component of every node has.
func kubernetesVersion(nodes []*node) (v version.Version, problems diag.List) {
	users := map[version.Version][]string{}
	for _, n := range nodes {
		for _, c := range slices.Sorted(maps.Keys(imagePaths)) {
			if !n.runs(c) {
				continue
			}
			if v = n.Config.Version(c); v.IsZero() {
				problems.Add(n.errorf("Pin the version that runs now with `talosctl upgrade-k8s --to VERSION`, and import again.",
					"%s names no Kubernetes version, so an upgrade of Talos could move it", imagePaths[c])...)
			}
			users[v] = append(users[v], fmt.Sprintf("%s on %s", c, cmp.Or(n.File, n.label())))
		}
	}
	if problems != nil || len(users) == 1 {
		return v, problems
	}
	var found []string
	for _, each := range slices.SortedFunc(maps.Keys(users), version.Version.Compare) {
		found, v = append(found, fmt.Sprintf("%s (%s)", each, users[each][0])), each
	}
	return v, diag.List{diag.Errorf("", "Kubernetes is at several versions: %s", strings.Join(found, ", ")).
		WithFix("Finish the upgrade with `talosctl upgrade-k8s --to %s`, and import again.", v)}
}

// setAsideImages takes from the goal what no patch may say: the installer, and
// the old tag of an image that nothing runs.
func (n *node) setAsideImages(kubernetes version.Version) {
	remove(n.goal.main, installerPath)
	for c, path := range imagePaths {
		if v := n.Config.Version(c); !v.IsZero() && v != kubernetes {
			image := at(n.goal.main, strings.Split(path, ".")...)
			image.Value = strings.Replace(image.Value, ":"+v.String(), ":"+kubernetes.String(), 1)
		}
	}
}

var (
	imageTag = regexp.MustCompile(`(:[^/@]*)?(@.*)?$`)
	// factoryImage has the factory, the platform, Secure Boot and the schematic.
	factoryImage = regexp.MustCompile(`^(.+)/(?:([a-z0-9-]+)-)?installer(-secureboot)?/([0-9a-f]{64})$`)
	anySchematic = regexp.MustCompile(`/[0-9a-f]{64}$`)
)

// findImage describes the image that the node runs or, from a file, names.
func (n *node) findImage() (warnings diag.List) {
	repository := imageTag.ReplaceAllString(n.Config.Installer(), "")
	named := factoryImage.FindStringSubmatch(repository)
	image := v1alpha1.Image{}
	if named != nil && named[1] != "factory.talos.dev" {
		image.Factory = named[1]
	}

	switch asked := n.File == "" && !n.System.Container(); {
	case !asked && named != nil && named[2] != "":
		image.Platform, image.SchematicID = named[2], named[4]
		if named[3] != "" {
			image.SecureBoot = new(true)
		}
	case !asked, n.System.Schematic == "" && n.installsFrom(repository):
		image = v1alpha1.Image{Installer: repository}
		// Only its platform lets a machine do without a disk.
		if asked && n.Config.InstallTarget() == "" {
			image.Platform = n.System.Platform
		}
	default:
		warnings = n.describeSchematic(&image)
	}

	if image.SchematicID == cluster.SchematicID(&v1alpha1.Schematic{}) {
		image.SchematicID = ""
	}
	if image.Platform == "metal" {
		image.Platform = ""
	}
	n.image = &image
	return warnings
}

// installsFrom reports whether a node that runs no Factory image can have come from an installer.
func (n *node) installsFrom(repository string) bool {
	return repository != "" && !anySchematic.MatchString(repository) && (repository != stockInstaller || n.System.Talos.Minor < stockEnds)
}

func (n *node) describeSchematic(image *v1alpha1.Image) diag.List {
	system := n.System
	if image.Platform = system.Platform; system.SecureBoot {
		image.SecureBoot = new(true)
	}
	if system.Schematic == "" {
		if len(system.Extensions) == 0 {
			return nil
		}
		return n.warnf("Set image before the node's next upgrade, which is blocked until then.",
			"the node has the extensions %s, from an image that its config does not name", abridged(system.Extensions))
	}

	switch s := n.schematic(); {
	case s == nil:
		image.SchematicID = system.Schematic
	case isPlain(s):
		image.Overlay, image.KernelArgs, image.Extensions = s.Overlay, s.Customization.ExtraKernelArgs, s.Customization.SystemExtensions.OfficialExtensions
	default:
		image.Schematic = s
	}
	return nil
}

// isPlain reports whether extensions, kernelArgs and overlay can say all of a schematic.
func isPlain(s *v1alpha1.Schematic) bool {
	c := s.Customization
	parts := v1alpha1.Schematic{Overlay: s.Overlay, Customization: v1alpha1.Customization{ExtraKernelArgs: c.ExtraKernelArgs, SystemExtensions: c.SystemExtensions}}
	return cluster.SchematicID(&parts) == cluster.SchematicID(s)
}

// schematic returns the one with the node's ID, or nil if it cannot be found or
// may hold a secret. An ID is a hash, so short of its text there is only guessing.
func (n *node) schematic() *v1alpha1.Schematic {
	var s v1alpha1.Schematic
	matches := func() bool { return cluster.SchematicID(&s) == n.System.Schematic }
	if kubeyaml.Unmarshal([]byte(n.Schematic), &s) == nil && matches() {
		roots, _ := yamldoc.Parse([]byte(n.Schematic))
		secret := func(root *yaml.Node) bool { _, secret := machineconfig.Inspect(root); return secret }
		if slices.ContainsFunc(roots, secret) || s.Customization.EmbeddedMachineConfiguration != "" || len(s.Customization.Meta) > 0 {
			return nil
		}
		return &s
	}

	var names []string
	for _, name := range n.System.Extensions {
		names = append(names, "siderolabs/"+name)
	}
	s = v1alpha1.Schematic{}
	s.Customization.SystemExtensions.OfficialExtensions = names
	if matches() {
		return &s
	}
	if slices.Sort(names); matches() || len(names) <= maxShuffled && shuffle(names, matches) {
		return &s
	}
	return nil
}

// shuffle puts items in each order until one is right.
func shuffle(items []string, right func() bool) bool {
	if len(items) <= 1 {
		return right()
	}
	for i := range items {
		if items[0], items[i] = items[i], items[0]; shuffle(items[1:], right) {
			return true
		}
		items[0], items[i] = items[i], items[0]
	}
	return false
}
