// Package version parses Talos and Kubernetes versions, and holds the one
// table of what depends on the Talos release. It does no I/O.
package version

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Version is a semantic version without build metadata. It is comparable, and
// its zero value means "unknown".
type Version struct {
	Major, Minor, Patch int
	// Pre is the pre-release suffix without its hyphen, such as "beta.1".
	Pre string
}

const number = `(0|[1-9]\d{0,5})`

var syntax = regexp.MustCompile(`^[vV]?` + number + `\.` + number +
	`(?:\.` + number + `(?:-([0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*))?(?:\+[0-9A-Za-z.-]+)?)?$`)

// Parse reads a full version such as "v1.12.6", with or without the "v".
func Parse(s string) (Version, error) {
	v, hasPatch, ok := parse(s)
	switch {
	case !ok:
		return Version{}, fmt.Errorf("%q is not a version of the form vMAJOR.MINOR.PATCH", s)
	case !hasPatch:
		return Version{}, fmt.Errorf("%q has no patch number", s)
	}
	return v, nil
}

// ParseMinor reads a minor release such as "v1.12". It accepts a full version
// too, and drops what follows the minor.
func ParseMinor(s string) (Version, error) {
	v, _, ok := parse(s)
	if !ok {
		return Version{}, fmt.Errorf("%q is not a version of the form vMAJOR.MINOR", s)
	}
	return v.MinorOnly(), nil
}

// MustParse is Parse for constants. It panics on an error.
func MustParse(s string) Version {
	v, err := Parse(s)
	if err != nil {
		panic(err)
	}
	return v
}

func parse(s string) (v Version, hasPatch, ok bool) {
	m := syntax.FindStringSubmatch(strings.TrimSpace(s))
	if m == nil {
		return Version{}, false, false
	}
	// The pattern admits only short numbers, and an absent patch reads as 0.
	v.Major, _ = strconv.Atoi(m[1])
	v.Minor, _ = strconv.Atoi(m[2])
	v.Patch, _ = strconv.Atoi(m[3])
	v.Pre = m[4]
	return v, m[3] != "", true
}

// String returns the form used in image tags, such as "v1.12.6".
func (v Version) String() string {
	s := fmt.Sprintf("v%d.%d.%d", v.Major, v.Minor, v.Patch)
	if v.Pre != "" {
		s += "-" + v.Pre
	}
	return s
}

// MinorString returns the minor release, such as "v1.12".
func (v Version) MinorString() string { return fmt.Sprintf("v%d.%d", v.Major, v.Minor) }

// MinorOnly returns v without its patch number and pre-release.
func (v Version) MinorOnly() Version { return Version{Major: v.Major, Minor: v.Minor} }

// IsZero reports whether the version is unknown.
func (v Version) IsZero() bool { return v == Version{} }

// Compare returns -1, 0 or +1 as v is older than, equal to or newer than o.
// A pre-release is older than its release.
func (v Version) Compare(o Version) int {
	return cmp.Or(
		cmp.Compare(v.Major, o.Major),
		cmp.Compare(v.Minor, o.Minor),
		cmp.Compare(v.Patch, o.Patch),
		comparePre(v.Pre, o.Pre),
	)
}

func comparePre(a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(len(b), len(a))
	}
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		x, errA := strconv.ParseUint(a, 10, 64)
		y, errB := strconv.ParseUint(b, 10, 64)
		switch {
		case errA == nil && errB == nil:
			return cmp.Compare(x, y)
		case errA == nil:
			return -1
		case errB == nil:
			return +1
		}
		return strings.Compare(a, b)
	})
}

// MarshalText writes the version, or nothing if it is unknown.
func (v Version) MarshalText() ([]byte, error) {
	if v.IsZero() {
		return nil, nil
	}
	return []byte(v.String()), nil
}

// UnmarshalText reads what MarshalText wrote.
func (v *Version) UnmarshalText(text []byte) (err error) {
	if len(text) == 0 {
		*v = Version{}
		return nil
	}
	*v, err = Parse(string(text))
	return err
}
