//go:build corpus

package render_test

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/render"
)

// TestCorpusPatches runs patches from public repositories. LEMNOS_CORPUS names a
// folder whose patches/results.tsv has talosctl's verdict on each of them.
func TestCorpusPatches(t *testing.T) {
	dir := filepath.Join(os.Getenv("LEMNOS_CORPUS"), "patches")
	f, err := os.Open(filepath.Join(dir, "results.tsv"))
	check(t, err)
	defer f.Close()
	table := csv.NewReader(f)
	table.Comma, table.LazyQuotes, table.FieldsPerRecord = '\t', true, -1
	rows, err := table.ReadAll()
	check(t, err)

	for _, row := range rows[1:] {
		file, contract, role, accepted := row[0], row[2], row[3], row[5] == "pass"
		t.Run(file+"/"+contract+"/"+role, func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(dir, file))
			check(t, err)
			tc, name := spec(t, "configContract: "+contract), "cp"
			if role == "worker" {
				name, tc.Spec.Workers[0].Patches = role, inline(string(text))
			} else {
				tc.Spec.ControlPlane.Patches = inline(string(text))
			}

			_, problems := render.Check(resolve(t, tc), testSecrets(t))
			for _, d := range problems {
				if !strings.Contains(string(d.Field), ".patches[0]") || d.TextLine == 0 {
					t.Errorf("no patch and line in: %v", d)
				}
				if accepted && d.Severity == diag.Error && !isGuard(d) {
					t.Errorf("talosctl accepts the patch, but: %v", d)
				}
			}
			if problems.HasErrors() {
				t.Log(problems)
				return
			}

			got := node(t, tc, name)
			if !accepted {
				// Only the limits of talosctl that Lemnos lifts may explain this.
				if reason := row[6]; !strings.Contains(reason, "multi-document") && !strings.Contains(reason, "hostname") {
					t.Errorf("talosctl refuses the patch: %s", reason)
				}
				return
			}
			c := resolve(t, tc)
			n, _ := c.Node(name)
			if _, err := renderer(t, tc).Carry(name, render.Declared(c, n), "test"); err != nil {
				t.Errorf("no template of Cluster API can carry it: %v", err)
			}
			want := generate(t, contract, name, got.Installer, "@"+filepath.Join(dir, file))
			if diff := cmp.Diff(string(want), string(got.Bytes)); diff != "" {
				t.Errorf("(-talosctl +lemnos):\n%s", diff)
			}
		})
	}
}

func isGuard(d diag.Diagnostic) bool {
	return strings.Contains(d.Message, "may not change") || strings.Contains(d.Message, "a node's name is its hostname")
}
