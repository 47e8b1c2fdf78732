// Package release is the table of what differs between Talos versions, and the
// images that they come in. Posing as a new minor release takes a new row in
// table.go, and an entry there for each difference.
package release

import (
	"fmt"
	"slices"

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

	minor, patch uint
	kubernetes   span
	upgradesFrom span
}

// span is an inclusive range of minor versions.
type span struct{ oldest, newest uint }

// since maps each minor version that received a change to the first patch with
// it. Every minor after those has the change too.
type since map[uint]uint

func (s since) includes(r Release) bool {
	if patch, listed := s[r.minor]; listed {
		return r.patch >= patch
	}
	for minor := range s {
		if minor > r.minor {
			return false
		}
	}
	return true
}

// Parse looks up a version such as "v1.12.6".
func Parse(tag string) (Release, error) {
	v, err := version.ParseSemantic(tag)
	if err != nil {
		return Release{}, fmt.Errorf("%q is not a Talos version such as %s", tag, Default)
	}
	i := slices.IndexFunc(minors, func(r Release) bool { return v.Major() == 1 && r.minor == v.Minor() })
	if i < 0 {
		return Release{}, fmt.Errorf("the sandbox knows Talos 1.%d to 1.%d, not %s", minors[0].minor, minors[len(minors)-1].minor, tag)
	}
	r := minors[i]
	r.Tag, r.patch = "v"+v.String(), v.Patch()
	return r, nil
}

// Has reports whether the release behaves in this way.
func (r Release) Has(trait Trait) bool { return traits[trait].includes(r) }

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
