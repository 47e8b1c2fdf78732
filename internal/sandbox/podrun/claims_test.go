package podrun

import (
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestAHostPathStaysInTheSandbox(t *testing.T) {
	r, outside := &Runtime{dir: t.TempDir()}, t.TempDir()
	if got, want := r.HostPath("/../../data"), filepath.Join(r.dir, hostDir, "data"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if err := r.prepareHostPath(&corev1.HostPathVolumeSource{Path: "/data", Type: new(corev1.HostPathDirectory)}); err == nil {
		t.Error("a directory that must exist was made")
	}
	if err := os.Symlink(outside, r.HostPath("/link")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/link", "/link/below"} {
		if err := r.prepareHostPath(&corev1.HostPathVolumeSource{Path: path}); err == nil {
			t.Errorf("%s was accepted", path)
		}
	}
	if made, _ := os.ReadDir(outside); len(made) > 0 {
		t.Errorf("made %v outside", made)
	}
}
