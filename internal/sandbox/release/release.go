// Package release is the table of what differs between Talos versions. Posing
// as a new minor release takes a new row, and a new column for each difference.
package release

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"
)

// Default is the version that hosts report unless told otherwise.
const Default = "v1.12.6"

// Release is one Talos version.
type Release struct {
	// Tag is the version with its leading "v".
	Tag string
	// Etcd is the version of the etcd it ships.
	Etcd string
	// HasVersionResource and HasPersistentConfig say which resources exist.
	HasVersionResource, HasPersistentConfig bool

	minor        uint
	kubernetes   span
	upgradesFrom span
	unknownKinds []string
}

// span is an inclusive range of minor versions.
type span struct{ oldest, newest uint }

var kindsSince112 = []string{
	"BondConfig", "BridgeConfig", "DHCPv4Config", "DHCPv6Config", "DummyLinkConfig", "HCloudVIPConfig",
	"HostnameConfig", "Layer2VIPConfig", "LinkAliasConfig", "LinkConfig", "OOMConfig", "RegistryAuthConfig",
	"RegistryMirrorConfig", "RegistryTLSConfig", "ResolverConfig", "StaticHostConfig", "TimeSyncConfig",
	"VLANConfig", "WireguardConfig",
}

var table = []Release{
	{minor: 8, kubernetes: span{26, 31}, upgradesFrom: span{5, 9}, Etcd: "3.5.0", unknownKinds: kindsSince112},
	{minor: 9, kubernetes: span{27, 32}, upgradesFrom: span{8, 10}, Etcd: "3.5.0", unknownKinds: kindsSince112},
	{minor: 10, kubernetes: span{28, 33}, upgradesFrom: span{8, 11}, Etcd: "3.5.0", unknownKinds: kindsSince112, HasVersionResource: true, HasPersistentConfig: true},
	{minor: 11, kubernetes: span{29, 34}, upgradesFrom: span{9, 12}, Etcd: "3.6.0", unknownKinds: kindsSince112, HasVersionResource: true, HasPersistentConfig: true},
	{minor: 12, kubernetes: span{30, 35}, upgradesFrom: span{10, 13}, Etcd: "3.6.8", HasVersionResource: true, HasPersistentConfig: true},
	{minor: 13, kubernetes: span{31, 36}, upgradesFrom: span{11, 14}, Etcd: "3.6.8", HasVersionResource: true, HasPersistentConfig: true},
	{minor: 14, kubernetes: span{32, 37}, upgradesFrom: span{12, 15}, Etcd: "3.7.0", HasVersionResource: true, HasPersistentConfig: true},
}

// Parse looks up a version such as "v1.12.6".
func Parse(tag string) (Release, error) {
	v, err := version.ParseSemantic(tag)
	if err != nil {
		return Release{}, fmt.Errorf("%q is not a Talos version such as %s", tag, Default)
	}
	i := slices.IndexFunc(table, func(r Release) bool { return v.Major() == 1 && r.minor == v.Minor() })
	if i < 0 {
		return Release{}, fmt.Errorf("the sandbox knows Talos 1.%d to 1.%d, not %s", table[0].minor, table[len(table)-1].minor, tag)
	}
	r := table[i]
	r.Tag = "v" + v.String()
	return r, nil
}

// Knows reports whether the release loads config documents of this kind.
func (r Release) Knows(kind string) bool { return !slices.Contains(r.unknownKinds, kind) }

// CheckKubernetes refuses a Kubernetes version that the release does not run.
func (r Release) CheckKubernetes(v *version.Version) error {
	const format = "version of Kubernetes %s is too %s to be used with Talos %s"
	switch {
	case v.Minor() < r.kubernetes.oldest:
		return fmt.Errorf(format, v, "old", r.Tag[1:])
	case v.Minor() > r.kubernetes.newest:
		return fmt.Errorf(format, v, "new", r.Tag[1:])
	}
	return nil
}

// CheckUpgradeFrom is the installer's check of the host it runs on.
func (r Release) CheckUpgradeFrom(host Release) error {
	switch {
	case host.minor < r.upgradesFrom.oldest:
		return fmt.Errorf("host version %s is too old to upgrade to Talos %s", host.Tag[1:], r.Tag[1:])
	case host.minor > r.upgradesFrom.newest:
		return fmt.Errorf("host version %s is too new to downgrade to Talos %s", host.Tag[1:], r.Tag[1:])
	}
	return nil
}

// Image is a build of Talos.
type Image struct {
	Release
	// Schematic is the Image Factory's ID, or empty for a stock image.
	Schematic  string
	SecureBoot bool
}

// ParseInstaller tells from an installer's reference what it would install.
func ParseInstaller(ref string) (Image, error) {
	repository, tag := split(ref)
	r, err := Parse(tag)
	if err != nil {
		return Image{}, err
	}
	image := Image{Release: r, SecureBoot: strings.Contains(repository, "installer-secureboot/")}
	if id := repository[strings.LastIndex(repository, "/")+1:]; len(id) == 64 && strings.Trim(id, "0123456789abcdef") == "" {
		image.Schematic = id
	}
	return image, nil
}

// Kubernetes returns the version in the tag of a Kubernetes image.
func Kubernetes(ref string) (*version.Version, error) {
	_, tag := split(ref)
	if !strings.HasPrefix(tag, "v") {
		return nil, fmt.Errorf("invalid image reference: %q", ref)
	}
	return version.ParseSemantic(strings.TrimSuffix(strings.TrimSuffix(tag, "-fat"), "-slim"))
}

func split(ref string) (repository, tag string) {
	ref, _, _ = strings.Cut(ref, "@")
	if i := strings.LastIndex(ref, ":"); i > strings.LastIndex(ref, "/") {
		return ref[:i], ref[i+1:]
	}
	return ref, ""
}
