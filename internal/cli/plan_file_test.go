package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The file is as the release that introduced its format wrote it. Never edit it.
func TestAPlanOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	const stored = "testdata/plan-format-1.json"
	p, err := loadPlan(stored)
	if err != nil {
		t.Fatal(err)
	}
	again := filepath.Join(t.TempDir(), "plan.json")
	if err := savePlan(again, p); err != nil {
		t.Fatal(err)
	}
	want, _ := os.ReadFile(stored)
	got, _ := os.ReadFile(again)
	if diff := cmp.Diff(string(want), string(got)); diff != "" || len(p.Steps) == 0 {
		t.Errorf("read and written again, its %d steps differ:\n%s", len(p.Steps), diff)
	}
}
