package executor

import (
	"cmp"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// Limits that keep a RunnerConfig within what an API server stores.
const (
	maxDiffLines = 20
	// listBudget is the bytes of text after which only guarded steps are listed.
	listBudget = 400 << 10
)

// Describe returns a plan's steps for a RunnerConfig.
func Describe(p *plan.Plan) (steps []v1alpha1.RunStep) {
	left := listBudget
	for _, s := range p.Steps {
		step := describe(s)
		if left > 0 {
			step.Reason, step.Warnings, step.Diff = s.Reason, s.Warnings, Lines(s.Diff)
		}
		if left > 0 || IsGuarded(step) {
			steps = append(steps, step)
			left -= len(fmt.Sprint(step)) + 100
		}
	}
	return steps
}

// Lines returns as much of a diff as an object should hold.
func Lines(diff []machineconfig.Change) (lines []string) {
	for _, change := range diff[:min(len(diff), maxDiffLines)] {
		lines = append(lines, Clip(change.Line()))
	}
	if more := len(diff) - maxDiffLines; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}

func describe(s plan.Step) v1alpha1.RunStep {
	step := v1alpha1.RunStep{ID: s.ID, Action: string(s.Action), Node: cmp.Or(s.Node, s.NodeName), Cost: string(s.Cost), UUID: s.Machine.UUID, MACs: s.Machine.MACs, Resumed: s.Resumed}
	if s.Cost == plan.CostDataLoss {
		step.Wipes = s.Objects
	}
	if s.Disk != nil {
		step.Disk = s.Disk.String()
	}
	return step
}

// Destroys reports whether a step wipes data, or gives up on a machine.
func Destroys(s v1alpha1.RunStep) bool {
	return s.Cost == string(plan.CostDataLoss) || s.Action == string(plan.Remove)
}

// Forms reports whether a step belongs to the start of a new cluster.
func Forms(s v1alpha1.RunStep) bool {
	return s.Action == string(plan.Configure) || s.Action == string(plan.Bootstrap)
}

// IsGuarded reports whether a run may take a step only if its RunnerConfig lists
// it. Any other step follows from the spec, and may turn up on the way.
func IsGuarded(s v1alpha1.RunStep) bool {
	return Destroys(s) || Forms(s) || s.Action == string(plan.UpgradeControlPlane)
}

// Listed is the steps that a RunnerConfig shows.
type Listed struct {
	Steps []v1alpha1.RunStep `json:"steps,omitempty"`
	// Exact guards every step, but one that sees out what was begun.
	Exact bool `json:"exact,omitempty"`
}

// Covers reports whether each guarded step of a plan is listed, for the same
// machine and disk and at no higher cost.
func (l Listed) Covers(p *plan.Plan) bool {
	return !slices.ContainsFunc(p.Steps, func(planned plan.Step) bool {
		s := describe(planned)
		return (IsGuarded(s) || l.Exact && planned.Action != plan.Finish) && !slices.ContainsFunc(l.Steps, func(agreed v1alpha1.RunStep) bool {
			return s.ID == agreed.ID && !slices.ContainsFunc(s.Wipes, func(what string) bool { return !slices.Contains(agreed.Wipes, what) }) &&
				sameMachine(planned, facts.Identity{UUID: agreed.UUID, MACs: agreed.MACs}) &&
				(s.Disk == "" || s.Disk == agreed.Disk) && !planned.Cost.Exceeds(plan.Cost(agreed.Cost))
		})
	})
}

// sameMachine also tells wiping a machine from giving up on one that has gone silent since.
func sameMachine(planned plan.Step, listed facts.Identity) bool {
	if planned.Action == plan.Remove && !planned.Resumed && (listed.UUID != "" || len(listed.MACs) > 0) {
		return listed.Same(planned.Machine)
	}
	return !listed.Conflicts(planned.Machine)
}

// Clip shortens a message to what a status should hold.
func Clip(text string) string {
	const most = 500
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}
