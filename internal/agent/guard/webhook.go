package guard

import (
	"cmp"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
)

const (
	// maxReview has room for two objects of the size that etcd takes, with each byte escaped as six.
	maxReview = 20 << 20
	// One verdict a second is recorded, in bursts of auditBurst, so that a controller in a loop pushes little else out of the log.
	auditEvery, auditBurst = time.Second, 200
)

func (g *Guard) review(w http.ResponseWriter, r *http.Request) {
	if k := g.keys.Load(); k == nil || r.Method != http.MethodPost || subtle.ConstantTimeCompare([]byte(r.URL.Path), []byte(k.path)) != 1 {
		http.NotFound(w, r)
		return
	}
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReview)).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, fmt.Sprintf("the body is not an AdmissionReview of at most %d MiB", maxReview>>20), http.StatusBadRequest)
		return
	}
	response, err := g.admit(review.Request)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}) // The API server has given up.
}

func (g *Guard) admit(r *admissionv1.AdmissionRequest) (*admissionv1.AdmissionResponse, error) {
	response, s := &admissionv1.AdmissionResponse{UID: r.UID, Allowed: true}, g.snapshot.Load()
	write := access.Write{User: access.User{Name: r.UserInfo.Username, Groups: r.UserInfo.Groups}}
	for raw, into := range map[*[]byte]**access.Object{&r.OldObject.Raw: &write.Before, &r.Object.Raw: &write.After} {
		if len(*raw) > 0 && json.Unmarshal(*raw, into) != nil {
			return nil, errors.New("the object is neither a role nor a binding")
		}
	}
	object := cmp.Or(write.After, write.Before)
	if object == nil {
		return nil, errors.New("the request has no object")
	} else if s == nil {
		s = &snapshot{}
	}
	object.Kind = r.Kind.Kind
	verdict, why := s.Admit(write)
	switch verdict {
	case access.Routine:
		return response, nil
	case access.Allowed:
	case access.Audited:
		response.Warnings = []string{"A strict RBACPolicy would deny this: " + why + "."}
	case access.Denied:
		response.Allowed, response.Result = false, &metav1.Status{Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: fmt.Sprintf(
			"%s (RBACPolicy %s). Ask for the rights with an RBACProfile, or be named in the policy's exempt.", why, strings.Join(s.Policies, ", "))}
	}
	if r.DryRun == nil || !*r.DryRun {
		g.audit.record(verdict, object.String(), fmt.Sprintf("%s asked to %s it: %s.", protocol.OneLine(write.User.Name, protocol.MaxName), strings.ToLower(string(r.Operation)), why))
	}
	return response, nil
}

// auditor records verdicts at a bounded rate, and says how many it has left out.
type auditor struct {
	add     func(reason, subject, message string)
	limiter *rate.Limiter
	skipped atomic.Int64
}

func newAuditor(add func(reason, subject, message string)) *auditor {
	return &auditor{add: add, limiter: rate.NewLimiter(rate.Every(auditEvery), auditBurst)}
}

func (a *auditor) record(verdict access.Verdict, subject, message string) {
	if a.limiter.Allow() {
		a.add(string(verdict), subject, message)
	} else if a.skipped.Add(1) == 1 {
		time.AfterFunc(10*auditEvery, func() {
			a.add("RBACUnrecorded", "", fmt.Sprintf("%d verdicts came too fast to be recorded.", a.skipped.Swap(0)))
		})
	}
}
