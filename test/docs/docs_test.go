// Package docs_test holds the manual to the product: its commands, its manifests and its links.
package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/yaml"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/cli"
)

var (
	block    = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```")
	link     = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	unspoken = regexp.MustCompile(`[^a-z0-9 _-]`)
	// command ends where the shell takes over.
	command = regexp.MustCompile(`(?m)(?:^|^\$ |\| |&& |; )lemnos ((?:'[^']*'|"[^"]*"|[^|>#&;\n])*)`)
	word    = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)
)

// pages are by path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("../../docs/*.md") // The pattern is valid.
	all := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = string(text)
	}
	return all
}

func blocksOf(page string, languages ...string) (found []string) {
	for _, m := range block.FindAllStringSubmatch(page, -1) {
		if slices.Contains(languages, m[1]) {
			found = append(found, m[2])
		}
	}
	return found
}

func parse(line string) error {
	args := word.FindAllString(line, -1)
	for i := range args {
		args[i] = strings.Trim(args[i], `'"`)
	}
	cmd, rest, err := cli.Commands().Find(args)
	if err == nil {
		err = cmd.ParseFlags(rest)
	}
	if err != nil {
		return err
	} else if cmd.HasSubCommands() {
		return cobra.NoArgs(cmd, cmd.Flags().Args())
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}

func TestEachCommandTakesWhatItIsGiven(t *testing.T) {
	for _, wrong := range []string{"plan --fast", "pack sing", "node reboot", "plan --timeout soon"} {
		if parse(wrong) == nil {
			t.Errorf("lemnos %s passes", wrong)
		}
	}
	seen := 0
	for path, page := range pages(t) {
		for _, script := range blocksOf(page, "sh", "console") {
			for _, m := range command.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", " "), -1) {
				if seen++; parse(m[1]) != nil {
					t.Errorf("%s: lemnos %s: %v", path, m[1], parse(m[1]))
				}
			}
		}
	}
	if seen < 50 {
		t.Errorf("only %d commands were found", seen)
	}
}

func TestEachManifestHasOnlyFieldsOfItsKind(t *testing.T) {
	scheme := runtime.NewScheme()
	if err := new(runtime.NewSchemeBuilder(v1alpha1.AddToScheme, packsv1.AddToScheme, accessv1.AddToScheme, infrav1.AddToScheme)).AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	decoder, seen := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer(), 0
	for path, page := range pages(t) {
		for _, stream := range blocksOf(page, "yaml") {
			for document := range strings.SplitSeq(stream, "\n---\n") {
				switch _, _, err := decoder.Decode([]byte(document), nil, nil); {
				// A part of a manifest, or one of another kind.
				case !strings.Contains(document, "lemnos.dev/v1alpha1\nkind:") || runtime.IsNotRegisteredError(err):
				case err != nil:
					t.Errorf("%s: %v", path, err)
				default:
					seen++
				}
			}
		}
	}
	if seen < 10 {
		t.Errorf("only %d manifests were found", seen)
	}
}

// An excerpt is known by its first key.
func TestEachExcerptOfASpecHasOnlyItsFields(t *testing.T) {
	seen := 0
	for path, page := range pages(t) {
		for _, excerpt := range blocksOf(page, "yaml") {
			var spec v1alpha1.TalosClusterSpec
			var into any = &spec
			if first, _, _ := strings.Cut(excerpt, ":"); first == "spec" {
				into = &v1alpha1.TalosCluster{}
			} else if yaml.UnmarshalStrict([]byte(first+": null"), &spec) != nil {
				continue
			}
			if seen++; yaml.UnmarshalStrict([]byte(excerpt), into) != nil {
				t.Errorf("%s: %v", path, yaml.UnmarshalStrict([]byte(excerpt), into))
			}
		}
	}
	if seen < 8 {
		t.Errorf("only %d excerpts were found", seen)
	}
}

func TestEachLinkLeadsSomewhere(t *testing.T) {
	all, linked := pages(t), map[string]bool{"../../README.md": true}
	for path, page := range all {
		for _, m := range link.FindAllStringSubmatch(block.ReplaceAllString(page, ""), -1) {
			if strings.Contains(m[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(m[1], "#")
			target := filepath.Join(filepath.Dir(path), file)
			if file == "" {
				target = path
			}
			linked[target] = linked[target] || target != path
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchorsOf(all[target]), anchor) {
				t.Errorf("%s: %s leads nowhere", path, m[1])
			}
		}
	}
	for path := range all {
		if !linked[path] {
			t.Errorf("nothing leads to %s", path)
		}
	}
}

func anchorsOf(page string) (anchors []string) {
	for _, m := range heading.FindAllStringSubmatch(block.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(unspoken.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return anchors
}
