package executor

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/gzipped"
)

func TestARunTakesOnlyTheGuardedStepsThatItLists(t *testing.T) {
	machine, disk := facts.Identity{UUID: "one"}, &machineconfig.Disk{Path: "/dev/sda", Serial: "A"}
	listed := Describe(&plan.Plan{Steps: []plan.Step{
		{ID: "remove/dead", Action: plan.Remove, Cost: plan.CostNone},
		{ID: "remove/w", Action: plan.Remove, Cost: plan.CostDataLoss, Machine: machine},
		{ID: "join/used", Action: plan.Join, Cost: plan.CostDataLoss, Machine: machine, Disk: disk},
		{ID: "join/blank", Action: plan.Join, Cost: plan.CostReboot, Machine: machine, Disk: disk},
	}})
	for name, c := range map[string]struct {
		step plan.Step
		want bool
	}{
		"a listed wipe":                {plan.Step{ID: "remove/w", Action: plan.Remove, Cost: plan.CostDataLoss, Machine: machine}, true},
		"its rest, while it reboots":   {plan.Step{ID: "remove/w", Action: plan.Remove, Cost: plan.CostNone, Resumed: true}, true},
		"giving up on it instead":      {plan.Step{ID: "remove/w", Action: plan.Remove, Cost: plan.CostNone}, false},
		"a reboot that has turned up":  {plan.Step{ID: "upgrade-talos/x", Action: plan.UpgradeTalos, Cost: plan.CostReboot}, true},
		"another node's wipe":          {plan.Step{ID: "remove/x", Action: plan.Remove, Cost: plan.CostDataLoss}, false},
		"giving up on another":         {plan.Step{ID: "remove/x", Action: plan.Remove, Cost: plan.CostNone}, false},
		"another machine in its place": {plan.Step{ID: "remove/w", Action: plan.Remove, Cost: plan.CostDataLoss, Machine: facts.Identity{UUID: "two"}}, false},
		"a dead machine that is back":  {plan.Step{ID: "remove/dead", Action: plan.Remove, Cost: plan.CostDataLoss, Machine: machine}, false},
		"another disk":                 {plan.Step{ID: "join/used", Action: plan.Join, Cost: plan.CostDataLoss, Disk: &machineconfig.Disk{Path: "/dev/sda", Serial: "B"}}, false},
		"a disk that has got data":     {plan.Step{ID: "join/blank", Action: plan.Join, Cost: plan.CostDataLoss, Disk: disk}, false},
		"a new cluster":                {plan.Step{ID: "bootstrap/cp", Action: plan.Bootstrap}, false},
	} {
		if got := (Listed{Steps: listed}).Covers(&plan.Plan{Steps: []plan.Step{c.step}}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
	exact := Listed{Steps: listed, Exact: true}
	for action, want := range map[plan.Action]bool{plan.UpgradeTalos: false, plan.Finish: true} {
		if got := exact.Covers(&plan.Plan{Steps: []plan.Step{{ID: string(action) + "/x", Action: action}}}); got != want {
			t.Errorf("%s in an exact run: got %t", action, got)
		}
	}
}

func TestAVastPlanFitsAnObjectAndHidesNoWipe(t *testing.T) {
	change := machineconfig.Change{Op: machineconfig.Add, Path: "machine.files", New: strings.Repeat("x", 5000)}
	var p plan.Plan
	for i := range 10_000 {
		p.Steps = append(p.Steps, plan.Step{ID: fmt.Sprint("update-config/", i), Action: plan.UpdateConfig, Diff: slices.Repeat([]machineconfig.Change{change}, 30)})
	}
	p.Steps = append(p.Steps, plan.Step{ID: "remove/last", Action: plan.Remove, Cost: plan.CostDataLoss})
	steps := Describe(&p)
	if text, err := json.Marshal(steps); err != nil || len(text) > 500<<10 || steps[len(steps)-1].ID != "remove/last" {
		t.Errorf("%d bytes, ending in %s: %v", len(text), steps[len(steps)-1].ID, err)
	}
}

func TestWorkWithAnUnknownFieldIsGivenBack(t *testing.T) {
	for text, later := range map[string]bool{
		`{"format": 1, "spec": {"talosVersion": "v1.12.6"}}`:                  false,
		`{"format": 1, "spec": {"talosVersion": "v1.12.6", "novelty": true}}`: true,
		`{"format": 2}`: true,
	} {
		_, err := decodeWork(gzipped.Pack([]byte(text)))
		if errors.Is(err, errLater) != later || err != nil && !later {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestBackoffGoesFromASecondToFiveMinutes(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 9: 256 * time.Second, 10: 5 * time.Minute, 1000: 5 * time.Minute} {
		if got := Backoff(failures); got != want {
			t.Errorf("after %d: got %s, want %s", failures, got, want)
		}
	}
}

func TestProgressFitsAStatusWhoeverWroteIt(t *testing.T) {
	read := func(text string) (Progress, error) {
		return ReadProgress(&corev1.ConfigMap{BinaryData: map[string][]byte{progressKey: gzipped.Pack([]byte(text))}})
	}
	if _, err := read(`{"steps": [` + strings.Repeat("{},", 1<<20) + "{}]}"); err == nil {
		t.Error("a million steps were read")
	}
	if _, err := read(`{"executor": {"version": "` + strings.Repeat("<", 200<<10) + `"}}`); err == nil {
		t.Error("what grows sixfold when it is written was read")
	}

	long := Progress{Steps: []v1alpha1.StepResult{{ID: "first", State: "failed"}}}
	for i := range 10_000 {
		long.Steps = append(long.Steps, v1alpha1.StepResult{ID: fmt.Sprint(i), State: "done", Message: strings.Repeat("x", 100)})
	}
	text, _ := long.encode()
	if got, err := read(string(text)); err != nil || got.Steps[0].ID != "first" || got.Steps[len(got.Steps)-1].ID != "9999" {
		t.Errorf("a long run has lost its failure or its latest step: %v", err)
	}
}
