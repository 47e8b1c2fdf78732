package talhelper

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	jsonyaml "sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const (
	defaultFactory  = "factory.talos.dev"
	defaultPlatform = "metal"
	plainInstaller  = "ghcr.io/siderolabs/installer"
)

func (s *schematic) id() string {
	data, _ := yaml.Marshal(cmp.Or(s, &schematic{})) // It was decoded from YAML.
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// findInstaller sets the image that talhelper gives a node, and names the image
// settings that have no effect in Lemnos.
func (im *importer) findInstaller(n *node) {
	s, factory := &n.Settings, &im.config.Factory
	for _, path := range []string{"imageSchematic", "machineSpec.bootMethod", "machineSpec.imageSuffix"} {
		if field := n.get(path); isSet(field) {
			im.Add(im.at(field).warnf("not carried over: it only picks boot media, and no config depends on it").WithFix(`"lemnos image" prints the URLs of the boot media.`))
		}
	}
	if s.Installer != "" {
		if n.installer = s.Installer + ":" + im.talos; s.Schematic != nil && !strings.HasSuffix(s.Installer, s.Schematic.id()) {
			im.Add(im.at(n.get("schematic")).warnf("not carried over: talosImageURL names another image, and talhelper installs that one"))
		}
		return
	}

	data := struct {
		RegistryURL, ID, Version, Mode string
		Secureboot                     bool
	}{cmp.Or(factory.Host, defaultFactory), s.Schematic.id(), im.talos, cmp.Or(s.Machine.Platform, defaultPlatform), s.Machine.SecureBoot}
	if factory.Installer == "" {
		image := cluster.Image{Factory: data.RegistryURL, Platform: data.Mode, SecureBoot: data.Secureboot, SchematicID: data.ID}
		n.installer = cmp.Or(im.olderInstaller(n, image), image.Repository()+":"+im.talos)
		return
	}
	at := im.at(get(im.root, "imageFactory.installerURLTmpl"))
	var ok bool
	if n.installer, ok = im.execute(factory.Installer, data, at); ok && !strings.HasSuffix(n.installer, ":"+im.talos) {
		im.Add(at.errorf("in Lemnos the installer's tag is always the Talos version").WithFix("End the template with :{{.Version}}."))
	}
}

// olderInstaller returns the installer in a node's generated config, if that is
// what talhelper called the same image before 3.0.24.
func (im *importer) olderInstaller(n *node, image cluster.Image) string {
	if n.generated == nil {
		return ""
	}
	roots, _ := yamldoc.Parse(n.generated.Bytes()) // It was parsed once already.
	for _, root := range roots {
		written := value(get(root, "machine.install.image"))
		repository, ok := strings.CutSuffix(written, ":"+im.talos)
		withoutPlatform := strings.Replace(image.Repository(), "/"+image.Platform+"-installer", "/installer", 1)
		if ok && (repository == withoutPlatform || repository == plainInstaller && n.Settings.Schematic == nil) {
			return written
		}
	}
	return ""
}

var factoryRepository = regexp.MustCompile(`^(.+)/([a-z0-9-]+)-installer(-secureboot)?/([0-9a-f]{64})$`)

// image returns the image settings that give a node the same installer.
func (im *importer) image(n *node) v1alpha1.Image {
	repository := strings.TrimSuffix(n.installer, ":"+im.talos)
	host := get(im.root, "imageFactory.registryURL")
	marked := im.marked(n.get("talosImageURL"))
	if marked == "" {
		marked = im.maskSecrets(repository, host, get(im.root, "imageFactory.installerURLTmpl"), n.get("machineSpec.mode"))
	}

	image := v1alpha1.Image{Arch: im.marked(n.get("machineSpec.arch"))}
	m := factoryRepository.FindStringSubmatch(im.reveal(marked))
	if m == nil {
		if image.Installer = marked; strings.Contains(repository, "-secureboot/") || n.Settings.Machine.SecureBoot {
			image.SecureBoot = new(true)
		}
		if s := n.Settings.Schematic; s != nil && strings.Contains(repository, s.id()) {
			im.Add(im.at(n.get("schematic")).warnf("carried over only as its ID, since the installer's name has another form than Lemnos makes").
				WithFix("To list extensions again, replace image.installer with image.extensions."))
		}
		return image
	}

	if m[1] != defaultFactory {
		if image.Factory = m[1]; im.config.Factory.Protocol == "http" {
			image.Factory = "http://" + m[1]
		}
	}
	if m[2] != defaultPlatform {
		image.Platform = m[2]
	}
	if m[3] != "" {
		image.SecureBoot = new(true)
	}
	im.setSchematic(&image, n, m[4])
	return image
}

// maskSecrets puts back the markers of the secrets that went from fields into text.
func (im *importer) maskSecrets(text string, fields ...*yaml.Node) string {
	for _, field := range fields {
		for _, m := range marker.FindAllString(im.marked(field), -1) {
			if v := im.actions[m].variable; v != nil && v.secret {
				text = strings.ReplaceAll(text, v.value, m)
			}
		}
	}
	return text
}

// setSchematic describes the image with the given ID in the shortest way.
func (im *importer) setSchematic(image *v1alpha1.Image, n *node, id string) {
	tree := n.get("schematic")
	if id == (*schematic)(nil).id() {
		return
	}
	if id != n.Settings.Schematic.id() {
		image.SchematicID = id
		return
	}
	var plain, s v1alpha1.Schematic
	if jsonyaml.Unmarshal([]byte(encode(tree)), &plain) != nil || cluster.SchematicID(&plain) != id ||
		jsonyaml.Unmarshal([]byte(encode(im.markedTree(tree))), &s) != nil {
		im.Add(im.at(tree).warnf("carried over only as its ID, since Lemnos would compute another from it").
			WithFix("Keep this schematic with the project: Lemnos takes overlay options only as text, and no owner."))
		image.SchematicID = id
		return
	}

	rest := s.Customization
	rest.ExtraKernelArgs, rest.SystemExtensions = nil, v1alpha1.SystemExtensions{}
	if !reflect.ValueOf(rest).IsZero() {
		image.Schematic = &s
		return
	}
	image.Extensions, image.KernelArgs, image.Overlay = s.Customization.SystemExtensions.OfficialExtensions, s.Customization.ExtraKernelArgs, s.Overlay
}
