//go:build corpus

package talhelper_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/compiler/talhelper"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// TestCorpusProjects imports projects from public repositories. LEMNOS_CORPUS
// names a folder whose talhelper/*/expected hold what talhelper made of them.
func TestCorpusProjects(t *testing.T) {
	configs, err := filepath.Glob(filepath.Join(os.Getenv("LEMNOS_CORPUS"), "talhelper", "*", "talconfig.yaml"))
	if len(configs) == 0 {
		t.Fatalf("no projects under $LEMNOS_CORPUS: %v", err)
	}
	for _, file := range configs {
		dir := filepath.Dir(file)
		t.Run(filepath.Base(dir), func(t *testing.T) {
			o := talhelper.Options{File: file, Dir: t.TempDir(), SecretsFile: secretsFile(t)}
			expected, _ := filepath.Glob(filepath.Join(dir, "expected", "*.yaml"))
			draft, warnings, err := talhelper.Import(o)
			if err != nil {
				if t.Log(err); len(expected) > 0 || !regexp.MustCompile(`talconfig.yaml:\d+: error: `).MatchString(err.Error()) {
					t.Error("the project was refused")
				}
				return
			}
			got := write(t, draft)
			t.Logf("%v\n%s", warnings, readFile(t, filepath.Join(o.Dir, "cluster.yaml")))
			if len(expected) > 0 && len(got) != len(expected) {
				t.Errorf("%d nodes, want %d", len(got), len(expected))
			}
			for _, path := range expected {
				name := strings.TrimSuffix(filepath.Base(path), ".yaml")
				// This is stricter than the importer's own check: empty sections count too.
				want := unredacted(t, readFile(t, path), got[name])
				if diff := cmp.Diff(decode(t, want), decode(t, got[name])); diff != "" {
					t.Errorf("%s (-talhelper +lemnos):\n%s", name, diff)
				}
			}
		})
	}
}

// unredacted fills in each value with REDACTED in it that got's value matches.
func unredacted(t *testing.T, want, got string) string {
	wanted, problems := yamldoc.Parse([]byte(want))
	check(t, problems.Err())
	rendered, problems := yamldoc.Parse([]byte(got))
	check(t, problems.Err())

	var fill func(want, got *yaml.Node)
	fill = func(want, got *yaml.Node) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(want.Value), "REDACTED", `\S+`)
		if strings.Contains(want.Value, "REDACTED") && regexp.MustCompile("^"+pattern+"$").MatchString(got.Value) {
			want.Value = got.Value
		}
		for key, value := range yamldoc.Pairs(want) {
			if _, other := yamldoc.Lookup(got, key.Value); other != nil {
				fill(value, other)
			}
		}
		for i := 0; want.Kind == yaml.SequenceNode && i < min(len(want.Content), len(got.Content)); i++ {
			fill(want.Content[i], got.Content[i])
		}
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	for i, doc := range wanted {
		if i < len(rendered) {
			fill(doc, rendered[i])
		}
		check(t, encoder.Encode(doc))
	}
	check(t, encoder.Close())
	return out.String()
}

// decode returns the documents of a config as plain data, in which 1 is "1".
func decode(t testing.TB, text string) []any {
	t.Helper()
	roots, problems := yamldoc.Parse([]byte(text))
	check(t, problems.Err())
	docs := make([]any, len(roots))
	for i, root := range roots {
		for n := range yamldoc.All(root) {
			if number, err := strconv.ParseInt(n.Value, 0, 64); err == nil && n.ShortTag() == "!!int" {
				n.Value = strconv.FormatInt(number, 10)
			}
			if n.Kind == yaml.ScalarNode {
				n.Tag = "!!str"
			}
		}
		check(t, root.Decode(&docs[i]))
	}
	return docs
}
