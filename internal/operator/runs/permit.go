package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/delegate"
	"lemnos.dev/lemnos/internal/operator/history"
	"lemnos.dev/lemnos/internal/operator/windows"
	"lemnos.dev/lemnos/internal/request"
)

// requestOf returns the request behind a run, or nil if it has none or that is gone.
func (r *reconciler) requestOf(ctx context.Context, run *v1alpha1.RunnerConfig) (v1alpha1.Request, error) {
	origin := v1alpha1.NewRequest(run.Spec.Origin.Kind)
	if origin == nil {
		return nil, nil
	}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Spec.Origin.Name}, origin); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("read the %s %s: %w", run.Spec.Origin.Kind, run.Spec.Origin.Name, err)
	} else if origin.GetUID() == "" || !metav1.IsControlledBy(run, origin) {
		return nil, nil
	}
	return origin, nil
}

// subject is what people annotate: the run's request, or else the run.
func (t *turn) subject() client.Object {
	if t.request != nil {
		return t.request
	}
	return t.run
}

// approver returns who has approved the run, if anybody has. On a request, that
// counts for the plan which its status names.
func (t *turn) approver() string {
	subject := t.subject()
	if GoesOn(t.request, t.run) {
		return t.run.Status.ApprovedBy
	}
	if !IsApproved(subject) || t.request != nil && t.request.RequestStatus().Run != t.run.Name {
		return ""
	}
	return cmp.Or(subject.GetAnnotations()[v1alpha1.ApprovedByAnnotation], history.LastWriter(subject, `"f:`+v1alpha1.ApprovedAnnotation+`"`), "somebody")
}

func (t *turn) awaitApproval() *condition.State {
	subject := t.subject()
	return condition.Stalled(v1alpha1.ReasonAwaitingApproval, "%s To see the plan and go ahead, run: lemnos approve -n %s %s/%s",
		t.run.Spec.ApprovalReason, t.run.Namespace, strings.ToLower(v1alpha1.KindOf(subject)), subject.GetName())
}

// window says when the run may begin steps. It logs an emergency that opens a closed one.
func (t *turn) window(ctx context.Context) (windows.Verdict, error) {
	if o := t.run.Spec.Operation; !o.Disrupts() && !o.IsPack() || Founds(t.run) {
		return windows.Verdict{Open: true}, nil
	}
	if t.request != nil && t.run.Status.StartedAt != nil {
		if in, err := request.Of(t.request); err == nil && in.Unbroken {
			return windows.Verdict{Open: true}, nil
		}
	}
	verdict, err := windows.Check(ctx, t.Client, t.run.Namespace, t.run.Spec.Cluster, time.Now())
	why := t.subject().GetAnnotations()[v1alpha1.EmergencyAnnotation]
	switch {
	case err != nil || why == "":
		return verdict, err
	case !verdict.Open:
		origin := t.run.Spec.Origin
		origin.By = history.LastWriter(t.subject(), `"f:`+v1alpha1.EmergencyAnnotation+`"`)
		err = history.Append(ctx, t.Client, t.tc, "", v1alpha1.LogEntry{
			ID: "override/" + string(t.run.UID), Operation: "override", Run: t.run.Name, Origin: origin, FinishedAt: metav1.Now(), Result: v1alpha1.RunSucceeded,
			Summary: executor.Clip("It goes ahead outside the cluster's windows: " + why),
		})
	}
	return windows.Verdict{Open: true}, err
}

// until is a verdict as an executor reads it.
func until(verdict windows.Verdict) string {
	switch {
	case !verdict.Open:
		return time.Time{}.Format(time.RFC3339)
	case verdict.Until.IsZero():
		return ""
	}
	return verdict.Until.UTC().Format(time.RFC3339)
}

// Founds reports whether a run forms its cluster, brings its first CNI or only takes it over, and so has nothing to disturb.
func Founds(run *v1alpha1.RunnerConfig) bool {
	if run.Spec.Pack != nil {
		return run.Spec.Pack.FirstCNI
	}
	return run.Spec.Operation == v1alpha1.OperationApply &&
		slices.ContainsFunc(run.Spec.Steps, func(s v1alpha1.RunStep) bool { return executor.Forms(s) || s.Action == string(delegate.Adopt) })
}
