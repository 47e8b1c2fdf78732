package load_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

var seeds = flag.Uint64("seeds", 100, "how many seeds each property test tries")

// richExample returns the fullest example, with all its patches in patch.yaml.
func richExample(t *testing.T) string {
	data, err := os.ReadFile(filepath.FromSlash("../../../examples/bare-metal/cluster.yaml"))
	check(t, err)
	return strings.NewReplacer(
		"file: patches/all.yaml", "file: patch.yaml",
		"file: patches/controlplane.yaml", "inline: 'cluster: {proxy: {disabled: true}}'",
		"file: patches/storage.yaml", "inline: '[{op: add, path: /machine/env, value: {A: b}}]'",
	).Replace(string(data))
}

// rewrite parses text, lets change visit every node, and encodes the result.
func rewrite(t *testing.T, text string, change func(*yaml.Node)) string {
	roots, problems := yamldoc.Parse([]byte(text))
	check(t, problems.Err())
	for _, n := range slices.Collect(yamldoc.All(roots[0])) {
		n.HeadComment = ""
		change(n)
	}
	data, err := yaml.Marshal(roots[0])
	check(t, err)
	return string(data)
}

func TestOrderOfKeysNodesAndPoolsDoesNotMatter(t *testing.T) {
	dir, example := t.TempDir(), richExample(t)
	want := configs(t, dir, example, cleanPatch)

	for seed := range *seeds {
		r := rand.New(rand.NewPCG(seed, 0))
		shuffle := func(n *yaml.Node) {
			if n.Kind != yaml.MappingNode {
				return
			}
			pairs := slices.Collect(slices.Chunk(slices.Clone(n.Content), 2))
			r.Shuffle(len(pairs), func(i, j int) { pairs[i], pairs[j] = pairs[j], pairs[i] })
			n.Content = slices.Concat(pairs...)
			for _, name := range []string{"nodes", "workers"} {
				if _, list := yamldoc.Lookup(n, name); list != nil {
					items := list.Content
					r.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
				}
			}
		}
		if diff := cmp.Diff(want, configs(t, dir, rewrite(t, example, shuffle), rewrite(t, cleanPatch, shuffle))); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
}

func TestAnyDamageGivesAConfigOrLocatedProblems(t *testing.T) {
	dir, example := t.TempDir(), richExample(t)
	junk := []string{"null", `""`, "[]", "{}", "[null]", "[[]]", "{a: b}", "-1", "x", "0.0.0.0", "'::'", "v0.0.0"}

	for seed := range 3 * *seeds {
		r := rand.New(rand.NewPCG(seed, 0))
		damage := func(n *yaml.Node) {
			if len(n.Content) > 0 && r.IntN(25) == 0 {
				var value yaml.Node
				check(t, yaml.Unmarshal([]byte(junk[r.IntN(len(junk))]), &value))
				n.Content[r.IntN(len(n.Content))] = value.Content[0]
			}
		}
		cluster, patch := rewrite(t, example, damage), rewrite(t, cleanPatch, damage)
		_, err := loadText(t, dir, cluster, patch)
		if err == nil {
			configs(t, dir, cluster, patch)
			continue
		}
		problems, _ := errors.AsType[diag.List](err)
		if problems == nil || slices.ContainsFunc(problems, func(d diag.Diagnostic) bool { return d.File == "" || d.Line == 0 || d.Fix == "" }) {
			t.Fatalf("seed %d: a problem lacks its place or fix:\n%v", seed, err)
		}
	}
}
