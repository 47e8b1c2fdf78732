package release

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"
)

const (
	stockInstaller = "ghcr.io/siderolabs/installer"
	// officialPrefix starts the name that a schematic gives an official extension.
	officialPrefix = "siderolabs/"
)

// Image is a build of Talos.
type Image struct {
	Release
	// Schematic is the zero value in a stock image.
	Schematic Schematic
	// Signed is set for the Secure Boot flavour.
	Signed bool
}

// Schematic is the recipe of an image from an Image Factory.
type Schematic struct {
	ID string
	// Extensions are named as a host names them, such as iscsi-tools.
	Extensions []string
}

// newSchematic hashes the YAML that the Factory would write for one or more
// official extensions.
func newSchematic(extensions ...string) Schematic {
	recipe := []byte("customization:\n    systemExtensions:\n        officialExtensions:\n")
	for _, name := range extensions {
		recipe = fmt.Appendf(recipe, "            - %s%s\n", officialPrefix, name)
	}
	return Schematic{ID: fmt.Sprintf("%x", sha256.Sum256(recipe)), Extensions: extensions}
}

var wellKnown = []Schematic{
	newSchematic("iscsi-tools"),
	newSchematic("util-linux-tools"),
	newSchematic("qemu-guest-agent"),
	newSchematic("iscsi-tools", "util-linux-tools"),
}

// Factory knows what a few popular schematics hold, and those that are added to
// it. Any other brings no extensions. The zero Factory is ready for concurrent use.
type Factory struct {
	mu    sync.Mutex
	added []Schematic
}

// Add returns the schematic of one official extension, named with or without
// its "siderolabs/".
func (f *Factory) Add(extension string) (Schematic, error) {
	name := strings.TrimPrefix(extension, officialPrefix)
	if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return Schematic{}, fmt.Errorf("%q is not an official extension such as iscsi-tools", extension)
	}
	schematic := newSchematic(name)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.added = append(f.added, schematic)
	return schematic, nil
}

// Installer tells from an installer's reference what it would install.
func (f *Factory) Installer(ref string) (Image, error) {
	repository, tag := split(ref)
	r, err := Parse(tag)
	if err != nil {
		return Image{}, err
	}
	image := Image{Release: r, Signed: strings.Contains(repository, "installer-secureboot/")}
	if id := path.Base(repository); len(id) == 2*sha256.Size && strings.Trim(id, "0123456789abcdef") == "" {
		image.Schematic = f.lookUp(id)
	}
	return image, nil
}

// Image returns what a disk image of a release and a schematic holds.
func (f *Factory) Image(r Release, schematicID string) Image {
	return Image{Release: r, Schematic: f.lookUp(schematicID)}
}

func (f *Factory) lookUp(id string) Schematic {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, known := range slices.Concat(wellKnown, f.added) {
		if known.ID == id {
			return known
		}
	}
	return Schematic{ID: id}
}

// Unpublished reports whether ref is the stock installer of a release that has none.
func Unpublished(ref string) bool {
	repository, tag := split(ref)
	if repository != stockInstaller {
		return false
	}
	r, err := Parse(tag)
	return err == nil && r.Has(FactoryOnly)
}

// Kubernetes returns the version in the tag of a Kubernetes image.
func Kubernetes(ref string) (*version.Version, error) {
	_, tag := split(ref)
	if !strings.HasPrefix(tag, "v") {
		return nil, fmt.Errorf("invalid image reference: %q", ref)
	}
	return version.ParseSemantic(strings.TrimSuffix(strings.TrimSuffix(tag, "-fat"), "-slim"))
}

// EtcdVersion returns the version of the etcd that runs if a config pins the
// image ref, which may be empty.
func (r Release) EtcdVersion(ref string) *version.Version {
	_, tag := split(ref)
	if pinned, err := version.ParseSemantic(tag); err == nil {
		return pinned
	}
	return version.MustParseSemantic(r.Etcd)
}

func split(ref string) (repository, tag string) {
	ref, _, _ = strings.Cut(ref, "@")
	if i := strings.LastIndex(ref, ":"); i > strings.LastIndex(ref, "/") {
		return ref[:i], ref[i+1:]
	}
	return ref, ""
}
