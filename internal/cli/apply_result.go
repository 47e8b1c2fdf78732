package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
)

// applyResult is how a run ended.
type applyResult struct {
	Cluster string  `json:"cluster"`
	Seconds float64 `json:"seconds"`
	// Steps are those that were completed.
	Steps    []plan.Step    `json:"steps"`
	Blockers []plan.Blocker `json:"blockers"`
	Notes    []plan.Note    `json:"notes"`
	Error    string         `json:"error,omitempty"`
}

func (a *app) reportApply(r applyResult, o *applyOptions, result run.Result, err error) error {
	r.Steps, r.Notes = append([]plan.Step{}, result.Done...), []plan.Note{}
	blockers, failure := run.Split(err)
	more := errors.Is(failure, errBeyondPlan)
	switch {
	case more && len(r.Steps) == 0:
		blockers, failure = append(blockers, *plan.Outdated()), nil
	case more:
		failure = nil
	case failure != nil:
		r.Error = failure.Error()
	case len(blockers) == 0:
		blockers, r.Notes = result.Plan.Blockers, result.Plan.Notes
	}
	r.Blockers = append([]plan.Blocker{}, blockers...)

	var b strings.Builder
	writeBlockers(&b, r.Blockers, o.plan.Request)
	writeNotes(&b, r.Notes)
	done := fmt.Sprintf("%s done in %s", countOf(len(r.Steps), "step"), time.Duration(r.Seconds)*time.Second)
	switch {
	case failure != nil && result.Plan == nil:
	case failure != nil:
		fmt.Fprintf(&b, "Stopped with %s. Running this again picks up from here.\n", done)
	case len(r.Blockers) > 0:
		fmt.Fprintf(&b, "Blocked: %s, and %s left.\n", done, countOf(len(r.Blockers), "blocker"))
	case more:
		fmt.Fprintf(&b, "Applied: %s. That has led to further steps; to see them, run:\n  lemnos plan\n", done)
	case len(r.Steps) == 0:
		fmt.Fprintln(&b, totalsText(result.Plan))
	default:
		fmt.Fprintln(&b, strings.TrimSpace(fmt.Sprintf("Applied: %s. %s", done, matchText(result.Plan))))
	}
	if o.epilogue != nil {
		b.WriteString(o.epilogue(result, failure == nil && len(r.Blockers) == 0))
	}

	if err := errors.Join(failure, a.printResult(r, b.String())); err != nil {
		return err
	}
	if len(r.Blockers) > 0 {
		return exitError{code: exitBlocked}
	}
	return nil
}
