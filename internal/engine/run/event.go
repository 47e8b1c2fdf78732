package run

import "lemnos.dev/lemnos/internal/engine/plan"

// State is where a step stands.
type State string

// The states of a step.
const (
	Queued  State = "queued"
	Running State = "running"
	Done    State = "done"
	Failed  State = "failed"
)

// Event is a change in a step. An event about the whole run has a zero Step.
type Event struct {
	Step  plan.Step
	State State
	// Text says what the step does, waits for, achieved or failed on.
	Text string
}

func (a *attempt) report(s plan.Step, state State, text string) {
	if a.options.Progress != nil {
		a.options.Progress(Event{Step: s, State: state, Text: text})
	}
}
