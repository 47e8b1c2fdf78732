package executor

import (
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/buildinfo"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/version"
)

// Declare returns what this program can do.
func Declare() v1alpha1.ExecutorStatus {
	d := v1alpha1.ExecutorStatus{Version: buildinfo.Version()}
	for _, action := range plan.Actions() {
		d.Actions = append(d.Actions, string(action))
	}
	for minor, newest := version.KnownTalos(); minor.Minor <= newest.Minor; minor.Minor++ {
		d.TalosMinors = append(d.TalosMinors, minor.MinorString())
	}
	return d
}

// Lacks lists what a run needs and an executor does not have.
func Lacks(has, needs v1alpha1.Capabilities) (lacks []string) {
	for _, action := range needs.Actions {
		if !slices.Contains(has.Actions, action) {
			lacks = append(lacks, "the step "+action)
		}
	}
	for _, minor := range needs.TalosMinors {
		if !slices.Contains(has.TalosMinors, minor) {
			lacks = append(lacks, "Talos "+minor)
		}
	}
	return lacks
}

// Needs returns what it takes to carry out a plan on machines as they are.
func Needs(p *plan.Plan, machines []plan.MachineStatus) (needs v1alpha1.Capabilities) {
	talos := func(v version.Version) {
		if _, known := version.TalosRelease(v); known {
			needs.TalosMinors = append(needs.TalosMinors, v.MinorString())
		}
	}
	for _, s := range p.Steps {
		needs.Actions = append(needs.Actions, string(s.Action))
		talos(s.Versions.Talos)
	}
	for _, m := range machines {
		talos(m.Talos)
	}
	slices.Sort(needs.Actions)
	slices.Sort(needs.TalosMinors)
	return v1alpha1.Capabilities{Actions: slices.Compact(needs.Actions), TalosMinors: slices.Compact(needs.TalosMinors)}
}
