package schedules

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

const (
	// templateAnnotation is a digest of the spec that a request was created with. Its
	// spec itself would never match again if an admission webhook added to it.
	templateAnnotation = "lemnos.dev/template"
	// outdated is the cancellation by which a request that is owed a successor is known.
	outdated = "Its schedule has changed, and makes another."
)

// newRequest returns the request for a due time. If the name of that is somebody
// else's, it takes that of the next free second.
func newRequest(s v1alpha1.BackupSchedule, due time.Time, others []v1alpha1.Request) v1alpha1.Request {
	r := s.Template()
	for second := due.Unix(); ; second++ {
		r.SetName(fmt.Sprintf("%s-%d", s.GetName(), second))
		if !slices.ContainsFunc(others, func(other v1alpha1.Request) bool { return other.GetName() == r.GetName() }) {
			break
		}
	}
	r.SetNamespace(s.GetNamespace())
	r.SetLabels(map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy, v1alpha1.ScheduleLabel: s.GetName(), v1alpha1.ClusterLabel: r.ClusterName()})
	r.SetAnnotations(map[string]string{templateAnnotation: digest(s)})
	r.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(s, v1alpha1.GroupVersion.WithKind(v1alpha1.KindOf(s)))})
	return r
}

func digest(s v1alpha1.BackupSchedule) string {
	text, _ := json.Marshal(s.Template()) // Every API type marshals.
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// dueTime reads it from the name of a schedule's request.
func dueTime(r v1alpha1.Request) time.Time {
	name := r.GetName()
	second, _ := strconv.ParseInt(name[strings.LastIndexByte(name, '-')+1:], 10, 64) // Only newRequest names them.
	return time.Unix(second, 0)
}

// ownRequests returns those that a schedule has made, the oldest first.
func ownRequests(s v1alpha1.BackupSchedule, all []v1alpha1.Request) []v1alpha1.Request {
	own := slices.DeleteFunc(slices.Clone(all), func(r v1alpha1.Request) bool {
		return !metav1.IsControlledBy(r, s) || r.GetLabels()[v1alpha1.ScheduleLabel] != s.GetName()
	})
	slices.SortFunc(own, func(a, b v1alpha1.Request) int { return dueTime(a).Compare(dueTime(b)) })
	return own
}

// isOutdated reports whether a request has yet to begin, on a spec that its schedule no longer has.
func isOutdated(s v1alpha1.BackupSchedule, r v1alpha1.Request) bool {
	_, cancelled := r.GetAnnotations()[v1alpha1.CancelAnnotation]
	return !cancelled && r.RequestStatus().StartedAt == nil && r.GetAnnotations()[templateAnnotation] != digest(s)
}

// wasWithdrawn reports whether a request has ended without a backup because it was outdated.
func wasWithdrawn(r v1alpha1.Request) bool {
	return r.RequestStatus().Phase == v1alpha1.RequestFailed && r.GetAnnotations()[v1alpha1.CancelAnnotation] == outdated
}
