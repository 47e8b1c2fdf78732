package load_test

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// A page's example is a whole cluster file, or some fields of its spec.
func TestDocumentedExamplesAreValid(t *testing.T) {
	var whole string
	for _, name := range []string{"cluster-file.md", "patches.md", "templates.md"} {
		page, err := os.ReadFile("../../../docs/" + name)
		check(t, err)
		blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(page), -1)
		if len(blocks) == 0 {
			t.Fatal(name, "has no example")
		}
		for _, block := range blocks {
			whole = cmp.Or(whole, block[1])
			text := block[1]
			if text != whole {
				text = withFields(t, whole, text)
			}
			dir := t.TempDir()
			check(t, os.WriteFile(filepath.Join(dir, "values.sops.yaml"), []byte("{token: a, domain: example.com}"), 0o600))
			configs(t, dir, regexp.MustCompile(`patches/[\w.]+`).ReplaceAllString(text, "patch.yaml"), "machine: {sysctls: {a: b}}")
		}
	}
}

// withFields puts an excerpt into a cluster file. Links go on its first node.
func withFields(t *testing.T, file, excerpt string) string {
	t.Helper()
	var tc v1alpha1.TalosCluster
	check(t, yaml.UnmarshalStrict([]byte(file), &tc))
	tc.Spec.Patches, tc.Spec.ValuesFrom = nil, []v1alpha1.ValuesSource{{File: "values.sops.yaml"}}
	switch {
	case strings.HasPrefix(excerpt, "spec:"):
		check(t, yaml.UnmarshalStrict([]byte(excerpt), &tc))
	case strings.HasPrefix(excerpt, "network:"):
		check(t, yaml.UnmarshalStrict([]byte(excerpt), &tc.Spec.ControlPlane.Nodes[0]))
	default:
		check(t, yaml.UnmarshalStrict([]byte(excerpt), &tc.Spec))
	}
	text, err := yaml.Marshal(tc)
	check(t, err)
	return string(text)
}
