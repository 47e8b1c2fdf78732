package ui

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"lemnos.dev/lemnos/internal/fleet"
)

// maxBody is far more than a form holds.
const maxBody = 1 << 20

// failure is the body of every answer but a success.
type failure struct {
	Error string `json:"error"`
}

// answer serves a function's result as JSON. Where Kubernetes has refused, its status is passed on.
func answer[T any](result func(*http.Request, Key) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body T
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		cluster := Key{r.PathValue("namespace"), r.PathValue("name")}
		err := cluster.check()
		if err == nil {
			body, err = result(r, cluster)
		}
		w.Header().Set("Content-Type", "application/json")
		// If a write fails, the page has gone.
		if err == nil {
			_ = json.NewEncoder(w).Encode(body)
			return
		}
		code := http.StatusUnprocessableEntity
		if apierrors.IsForbidden(err) {
			code = http.StatusForbidden
		}
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(failure{plainly(err)})
	})
}

// action is answer for a request that has a body.
func action[In any](act func(*http.Request, Key, In) (Outcome, error)) http.Handler {
	return answer(func(r *http.Request, cluster Key) (Outcome, error) {
		var in In
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if r.Header.Get("Content-Type") != "application/json" {
			return Outcome{}, errors.New("the body must be application/json")
		} else if err := decoder.Decode(&in); err != nil {
			return Outcome{}, fmt.Errorf("read the form: %w", err)
		}
		return act(r, cluster, in)
	})
}

// plainly leaves out of an object's refusal all but what is wrong with it.
func plainly(err error) string {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsInvalid(err) || status.ErrStatus.Details == nil || len(status.ErrStatus.Details.Causes) == 0 {
		return err.Error()
	}
	var causes []string
	for _, c := range status.ErrStatus.Details.Causes {
		causes = append(causes, strings.TrimPrefix(c.Field+": ", ": ")+strings.TrimPrefix(c.Message, `Invalid value: "object": `))
	}
	return fleet.Cleaned(strings.Join(causes, "; "))
}
