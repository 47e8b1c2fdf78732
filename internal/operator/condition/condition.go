// Package condition keeps Ready, Reconciling and Stalled consistent, as kstatus
// reads them: Ready is always there, and at most one of the other two is.
package condition

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// maxMessage is in runes, and well below the API's limit.
const maxMessage = 2000

// State is what Ready says, and what follows from it. As an error, it is the
// reason why a reconciler can go no further.
type State struct {
	Reason, Message string

	ready bool
	// abnormal is Reconciling, Stalled or neither.
	abnormal string
}

// Ready is the state of an object that is as it should be.
func Ready(reason, format string, args ...any) *State {
	return &State{Reason: reason, Message: fmt.Sprintf(format, args...), ready: true}
}

// Waiting is a state that time may end.
func Waiting(reason, format string, args ...any) *State {
	return &State{Reason: reason, Message: fmt.Sprintf(format, args...), abnormal: v1alpha1.ConditionReconciling}
}

// Stalled is a state that a person must end.
func Stalled(reason, format string, args ...any) *State {
	return &State{Reason: reason, Message: fmt.Sprintf(format, args...), abnormal: v1alpha1.ConditionStalled}
}

// Idle is a state that is not ready, and that nothing is done about.
func Idle(reason, format string, args ...any) *State {
	return &State{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (s *State) Error() string { return s.Message }

// IsReady reports whether Ready made the state.
func (s *State) IsReady() bool { return s.ready }

// IsStalled reports whether Stalled made the state.
func (s *State) IsStalled() bool { return s.abnormal == v1alpha1.ConditionStalled }

// Apply sets the three conditions, and reports whether Ready has a new status or reason.
func (s *State) Apply(conditions *[]metav1.Condition, generation int64) (transition bool) {
	was := Of(*conditions)
	Set(conditions, generation, v1alpha1.ConditionReady, s.ready, s.Reason, s.Message)
	for _, kind := range []string{v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		if kind == s.abnormal {
			Set(conditions, generation, kind, true, s.Reason, s.Message)
		} else {
			meta.RemoveStatusCondition(conditions, kind)
		}
	}
	return was.Reason != s.Reason || was.ready != s.ready
}

// Of returns the state that was last applied, which is zero if none was.
func Of(conditions []metav1.Condition) *State {
	s := &State{}
	for _, c := range conditions {
		switch c.Type {
		case v1alpha1.ConditionReady:
			s.Reason, s.Message, s.ready = c.Reason, c.Message, c.Status == metav1.ConditionTrue
		case v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled:
			s.abnormal = c.Type
		}
	}
	return s
}

// Set sets one condition.
func Set(conditions *[]metav1.Condition, generation int64, kind string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	if runes := []rune(message); len(runes) > maxMessage {
		message = string(runes[:maxMessage-1]) + "…"
	}
	meta.SetStatusCondition(conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: generation})
}
