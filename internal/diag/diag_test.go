package diag_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/diag"
)

func TestClosest(t *testing.T) {
	fields := []string{"name", "address", "mac", "talosVersion", "vip"}
	for word, want := range map[string]string{
		"adrdess": "address", "naem": "name", "talos_version": "talosVersion", "VIP": "vip", "foo": "", "backup": "",
	} {
		if got, _ := diag.Closest(word, fields); got != want {
			t.Errorf("Closest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestPath(t *testing.T) {
	pool := diag.Path("spec.workers").Index(1)
	label := pool.Child("labels").Key("example.com/rack")
	if got := label.Parent().Parent(); got != pool {
		t.Errorf("the grandparent of %s is %s", label, got)
	}
	if !pool.Contains(label) || pool.Contains("spec.workers[10]") || diag.Path("spec.cni").Contains("spec.cniPack") {
		t.Error("Contains must respect the boundaries between fields")
	}
}

func TestMergedSortsAndFoldsNodes(t *testing.T) {
	var l diag.List
	for _, node := range []string{"a", "b", "c", "d", "e", "f", "g"} {
		d := diag.Errorf("spec.patches[0]", "bad").WithFix("Mend it.").At("c.yaml", 9)
		d.Nodes = []string{node}
		l.Add(d)
	}
	l.Add(diag.Warnf("spec.cni", "odd").At("c.yaml", 2))

	const want = `c.yaml:2: warning: spec.cni: odd
c.yaml:9: error: spec.patches[0]: bad
  on: a, b, c, d, e and 2 more
  fix: Mend it.`
	if diff := cmp.Diff(want, l.Merged().Error()); diff != "" {
		t.Error(diff)
	}
	if err := l[len(l)-1:].Err(); err != nil {
		t.Errorf("a warning alone gave the error %v", err)
	}
}
