package sim

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// mutations each take one safety check out of the planner, by making the
// function that holds it return at once.
var mutations = []struct{ name, file, function, returns, finding string }{
	{"the quorum gate", "gates.go", "func (v *view) quorumRisk(", "nil", "quorum-lost"},
	{"the drain", "takedown.go", "func (v *view) drain(", "pass()", "undrained-reboot"},
	{"the drain before a wipe", "remove.go", "func (v *view) drainToLeave(", "pass()", "Reset stopped node"},
	{"the check after an upgrade", "aftermath.go", "func (v *view) outcome(", `""`, "fell back, and the rollout went on"},
}

// The simulation is built once more from altered sources, and must then fail.
func TestTheSimulationFindsAMissingCheck(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write := func(name string, text []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}

	var overlay struct{ Replace map[string]string }
	overlay.Replace = map[string]string{}
	for _, m := range mutations {
		path, _ := filepath.Abs(filepath.Join("..", "..", "internal", "engine", "plan", m.file))
		text, err := os.ReadFile(path)
		before, rest, found := strings.Cut(string(text), m.function)
		if err != nil || !found {
			t.Fatalf("%s has no %s: %v", path, m.function, err)
		}
		rest = strings.Replace(rest, "{\n", "{\nif os.Getenv(\"WITHOUT\") == \""+m.name+"\" {\nreturn "+m.returns+"\n}\n", 1)
		overlay.Replace[path] = write(m.file, []byte(strings.Replace(before, "import (\n", "import (\n\"os\"\n", 1)+m.function+rest))
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		t.Fatal(err)
	}
	mutant := filepath.Join(dir, "mutant")
	if out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", write("overlay.json", text), "-o", mutant, ".").CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, out)
	}

	for _, m := range mutations {
		if out := search(t, mutant, m.name, m.finding); !strings.Contains(out, m.finding) {
			t.Errorf("without %s, the simulation did not report %q:\n%.2000s", m.name, m.finding, out)
		}
	}
}

var failedSeed = regexp.MustCompile(`-seeds 1 -seed (\d+)`)

// search runs 500 seeds until one has a finding. The simulation stops at its
// first failure, and a missing check can cause others.
func search(t *testing.T, mutant, without, finding string) (out string) {
	t.Helper()
	for first := 1; first <= 500; {
		simulation := exec.CommandContext(t.Context(), mutant, "-test.run", "^TestSimulation$", "-seed", strconv.Itoa(first), "-seeds", strconv.Itoa(501-first))
		simulation.Env = append(os.Environ(), "WITHOUT="+without)
		text, _ := simulation.CombinedOutput() // The output tells.
		seed := failedSeed.FindSubmatch(text)
		if out = string(text); seed == nil || strings.Contains(out, finding) {
			break
		}
		last, _ := strconv.Atoi(string(seed[1]))
		first = last + 1
	}
	return out
}
