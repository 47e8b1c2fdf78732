package main

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/testtool"
)

func TestHelmRendersThePackedChartWithItsRelease(t *testing.T) {
	t.Chdir("../..")
	const name = "lemnos-2.3.4-rc.1.tgz"
	r, dir := release{image: "registry.example.com/ops/lemnosd", tag: "v2.3.4-rc.1"}, t.TempDir()
	first, err := r.chart(t.Context())
	if err == nil {
		err = first.write(dir)
	}
	if err != nil {
		t.Fatal(err)
	}
	if second, err := r.chart(t.Context()); err != nil || !bytes.Equal(first[name].content, second[name].content) {
		t.Errorf("packed again, it differs: %v", err)
	}
	text, err := output(t.Context(), testtool.Path(t, "helm"), "template", "lemnos", filepath.Join(dir, name), "--namespace", "lemnos-system", "--include-crds")
	for _, want := range []string{"registry.example.com/ops/lemnosd:v2.3.4-rc.1", "name: talosclusters.lemnos.dev"} {
		if !bytes.Contains(text, []byte(want)) {
			t.Errorf("it renders no %q: %v", want, err)
		}
	}
}

func TestBadFlagsAreRefusedBeforeAnythingIsBuilt(t *testing.T) {
	err := run([]string{"-out", t.TempDir(), "-tag", "latest", "-platforms", "linux/amd64,windows/amd64"})
	for _, want := range []string{`not "latest"`, "takes an image", `"windows/amd64" is none of`} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
