package artifact_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/pack/oci"
)

const goodConfig = `{"format": 1, "name": "web", "version": "1"}`

func configMap(name, rest string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, %s}\n", name, rest)
}

func configMaps(n int, rest string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(configMap(fmt.Sprint("a", i), rest))
	}
	return b.String()
}

func aliasBomb() string {
	var bomb strings.Builder
	for i := range 40 {
		fmt.Fprintf(&bomb, ", a%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	return configMap("a", "a0: &a0 [a, a]"+bomb.String())
}

// forge writes a layout whose digests are all right, whatever it holds.
func forge(t *testing.T, config, layer string, edit *strings.Replacer) (dir, digest string) {
	dir = t.TempDir()
	blobs := filepath.Join(dir, "blobs", "sha256")
	if err := os.MkdirAll(blobs, 0o700); err != nil {
		t.Fatal(err)
	}
	put := func(data string) string {
		digest := oci.Digest([]byte(data))
		if err := os.WriteFile(filepath.Join(blobs, strings.TrimPrefix(digest, "sha256:")), []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		return digest
	}
	// Without a layer, a reader that goes on to fetch it gets an error that is no refusal.
	layerDigest := oci.Digest(nil)
	if layer != "" {
		layerDigest = put(layer)
	}
	return dir, put(edit.Replace(fmt.Sprintf(
		`{"schemaVersion": 2, "config": {"mediaType": %q, "digest": %q, "size": %d}, "layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`,
		artifact.ConfigMediaType, put(config), len(config), artifact.LayerMediaType, layerDigest, len(layer))))
}

func TestABadManifestOrConfigIsRefusedBeforeTheLayer(t *testing.T) {
	for _, test := range []struct{ name, config, from, to, want string }{
		{"not JSON", goodConfig, `{"schema`, `<`, "not an OCI manifest"},
		{"a large manifest", goodConfig, `{"schema`, strings.Repeat(" ", artifact.MaxManifestSize) + `{"schema`, "the manifest: it is too large"},
		{"an image", goodConfig, artifact.ConfigMediaType, "application/vnd.oci.image.config.v1+json", "not a Lemnos pack"},
		{"a newer media type", goodConfig, "config.v1", "config.v2", "upgrade Lemnos"},
		{"a compressed layer", goodConfig, "+yaml", "+yaml+gzip", "exactly one layer"},
		{"no layer", goodConfig, "layers", "other", "exactly one layer"},
		{"a large layer", goodConfig, `"size": 0`, `"size": 16777217`, "the layer has 16777217 bytes, more than the limit"},
		{"a negative size", goodConfig, `"size": 0`, `"size": -1`, "no size"},
		{"a large config", goodConfig + strings.Repeat(" ", artifact.MaxConfigSize), "", "", "the config has"},
		{"a newer format", `{"format": 2, "name": {}}`, "", "", "upgrade Lemnos"},
		{"no format", `{}`, "", "", "format version"},
		{"an unknown field", `{"format": 1, "prune": false}`, "", "", `unknown field "prune"`},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := artifact.Read(forge(t, test.config, "", strings.NewReplacer(test.from, test.to)))
			wantRefusal(t, err, test.want)
		})
	}
}

func TestABadLayerIsRefused(t *testing.T) {
	for _, test := range []struct{ name, layer, want string }{
		{"not YAML", "a: b: c", "object 1: yaml:"},
		{"not an object", "- a", "not a mapping"},
		{"an empty document", configMap("a", "") + "---\n# a\n", "object 2: it is empty"},
		{"no kind", "{apiVersion: v1, metadata: {name: a}}", "no kind"},
		{"no apiVersion", "{kind: A, metadata: {name: a}}", "no valid apiVersion"},
		{"a bad apiVersion", "{apiVersion: a/b/c, kind: A, metadata: {name: a}}", "no valid apiVersion"},
		{"no name", configMap("", ""), "no metadata.name"},
		{"a namespace that is a number", configMap("a, namespace: 1", ""), "is not text"},
		{"a label that is a boolean", configMap("a, labels: {a: yes}", ""), "labels of ConfigMap a are not all text"},
		{"a List", "{apiVersion: v1, kind: List, items: []}", "is a List"},
		{"one object in two versions", configMap("a", "") + strings.Replace(configMap("a", ""), "v1", "v2", 1), "ConfigMap a twice"},
		{"too many objects", configMaps(artifact.MaxObjects+1, ""), "limit of 2000 objects"},
		{"a large object", configMap("a", "a: "+strings.Repeat("a", artifact.MaxObjectSize)), "3 MiB for one object"},
		{"deep nesting", configMap("a", "a: "+strings.Repeat("[", artifact.MaxDepth)+strings.Repeat("]", artifact.MaxDepth)), "nested deeper"},
		{"an alias inside its anchor", configMap("a", "a: &a [*a]"), "nested deeper"},
		{"an alias bomb", aliasBomb(), "expands to more than"},
		{"aliases of long text", configMap("a", "a: &a "+strings.Repeat("a", 1<<20)+", b: ["+strings.Repeat("*a, ", 16)+"]"), "expands to more than"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := artifact.Read(forge(t, goodConfig, test.layer, strings.NewReplacer()))
			wantRefusal(t, err, test.want)
		})
	}
}

func TestADigestIsNotAPath(t *testing.T) {
	_, err := artifact.Read(t.TempDir(), "sha256:../../index.json")
	wantRefusal(t, err, "64 hexadecimal digits")
}

func TestEncodeRefusesWhatReadWould(t *testing.T) {
	text := func(size int, objects []*unstructured.Unstructured) {
		for _, object := range objects {
			object.Object["text"] = strings.Repeat("a", size)
		}
	}
	for want, spoil := range map[string]func(*artifact.Pack){
		"the name":             func(p *artifact.Pack) { p.Name = strings.Repeat("a", 41) },
		"the version":          func(p *artifact.Pack) { p.Version = "" },
		"the namespace":        func(p *artifact.Pack) { p.Namespace = "A" },
		"no objects":           func(p *artifact.Pack) { p.Objects = nil },
		"twice":                func(p *artifact.Pack) { p.Objects[1].SetName("a0"); p.Objects[1].SetNamespace(p.Namespace) },
		"3 MiB for one object": func(p *artifact.Pack) { text(artifact.MaxObjectSize, p.Objects[:1]) },
		"16 MiB":               func(p *artifact.Pack) { text(2<<20, p.Objects) },
	} {
		p := pack(t, configMaps(8, ""))
		spoil(&p)
		_, err := artifact.Encode(p)
		wantRefusal(t, err, want)
	}
}

func TestParse(t *testing.T) {
	// The YAML reader's buffer has 4,096 bytes.
	unterminated := "apiVersion: v1\nkind: A\nmetadata: {name: a, namespace: " + strings.Repeat(" ", 4096-33) + "b}"
	for _, test := range []struct{ name, text, want string }{
		{"nested Lists", "{kind: List, items: [{kind: AList, items: [{apiVersion: v1, kind: A, metadata: {name: a}}]}, {kind: List}]}", "A a"},
		{"a kind that ends in List", "{apiVersion: v1, kind: AllowList, metadata: {name: a}, items: [b]}", "AllowList a"},
		{"a few aliases", "{apiVersion: v1, a: &a {name: a}, kind: A, metadata: {<<: *a}}", "A a"},
		{"a last line as long as a buffer", unterminated, "A b/a"},
	} {
		if objects := pack(t, test.text).Objects; len(objects) != 1 || artifact.Describe(objects[0]) != test.want {
			t.Errorf("%s: got %v", test.name, objects)
		}
	}
	if objects := pack(t, configMaps(artifact.MaxObjects, "")).Objects; len(objects) != artifact.MaxObjects {
		t.Errorf("at the limit: got %d objects", len(objects))
	}
	for text, want := range map[string]string{aliasBomb(): "expands to more than", "{kind: List, items: [a]}": "item 1 of a List", "{kind: List, items: a}": "not a list"} {
		if _, err := artifact.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
