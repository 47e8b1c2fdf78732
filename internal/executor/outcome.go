package executor

import (
	"errors"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
)

// Outcome is how a run ended. The phase Pending gives it back to the queue.
type Outcome struct {
	Phase   v1alpha1.RunPhase `json:"phase"`
	Reason  string            `json:"reason"`
	Message string            `json:"message"`
	// BackupID is that of the set which it has written.
	BackupID string `json:"backupID,omitempty"`
}

func failed(reason, message string) Outcome {
	return Outcome{Phase: v1alpha1.RunFailed, Reason: reason, Message: Clip(message)}
}

func blocked(b plan.Blocker) Outcome { return failed(string(b.Reason), Explain(b)) }

func judgeError(err error) Outcome {
	switch blockers, failure := run.Split(err); {
	case errors.Is(failure, run.ErrPaused):
		return Outcome{Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonOutsideWindow, Message: "Its window has closed, and it goes on in the next."}
	case errors.Is(failure, run.ErrDeclined):
		return Outcome{Phase: v1alpha1.RunCancelled, Reason: v1alpha1.ReasonCancelled, Message: "Planning again turned up a step that this run does not list, and may not take unlisted."}
	case errors.As(failure, new(run.BadConfigError)):
		return failed(v1alpha1.ReasonConfigRefused, failure.Error())
	case failure != nil:
		return failed(v1alpha1.ReasonRunFailed, failure.Error())
	default:
		return blocked(blockers[0])
	}
}

// judge is for a run that has done all that it could.
func judge(operation v1alpha1.Operation, result run.Result) Outcome {
	if len(result.Plan.Blockers) == 0 {
		return Outcome{Phase: v1alpha1.RunSucceeded, Reason: v1alpha1.ReasonSucceeded, Message: "Every step is done."}
	}
	b, restored := result.Plan.Blockers[0], result.Plan.Options.Request.Action == plan.SyncManifests
	// What is left was never part of the run, and is the cluster's to report.
	if operation == v1alpha1.OperationApply && len(result.Done) > 0 || restored {
		return Outcome{Phase: v1alpha1.RunSucceeded, Reason: string(b.Reason), Message: Clip("Its steps are done, and something else is blocked: " + b.Error())}
	}
	return blocked(b)
}

// Explain words a blocker for people who write resources, and run no command.
func Explain(b plan.Blocker) string {
	switch b.Reason {
	case plan.ReasonRotationUnfinished:
		return b.Error() + " Finish it with a new PKIRotation of that key or, if it began on the command line, from there."
	case plan.ReasonRestoreUnfinished:
		return b.Error() + " Finish it with a new EtcdMaintenance that restores that backup."
	case plan.ReasonManagedElsewhere:
		return b.Error() + " If requests or NodePools are part of its desired state, apply those first. " + b.Fix
	default:
		return b.Error() + " " + b.Fix
	}
}
