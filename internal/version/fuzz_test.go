package version_test

import (
	"testing"

	"lemnos.dev/lemnos/internal/version"
)

func FuzzParse(f *testing.F) {
	f.Add("v1.12.6", "1.10")
	f.Add(" V1.13.0-beta.10+build", "1.13.0-beta.9.x")
	f.Fuzz(func(t *testing.T, text, otherText string) {
		v, err := version.Parse(text)
		if err != nil {
			return
		}
		if again, err := version.Parse(v.String()); again != v {
			t.Errorf("%s reads back as %s, %v", v, again, err)
		}
		if minor, err := version.ParseMinor(text); minor != v.MinorOnly() {
			t.Errorf("the minor of %s is %s, %v", v, minor, err)
		}
		if other, _ := version.Parse(otherText); v.Compare(other) != -other.Compare(v) || (v.Compare(other) == 0) != (v == other) {
			t.Errorf("%s and %s have no order", v, other)
		}
	})
}
