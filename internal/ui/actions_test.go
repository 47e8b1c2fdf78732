package ui_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"lemnos.dev/lemnos/internal/fleet"
	"lemnos.dev/lemnos/internal/ui"
)

var asJSON = map[string]string{"Content-Type": "application/json"}

// waitingRun is a reset of the cluster prod.
const waitingRun = `{"apiVersion": "lemnos.dev/v1alpha1", "kind": "RunnerConfig", "metadata": {"name": "prod-1", "uid": "current"},
	"spec": {"cluster": "prod", "operation": "reset"}, "status": {"conditions": [{"type": "Ready", "status": "False", "reason": "AwaitingApproval"}]}}`

// answers are by path.
var answers = map[string]string{
	"/api":                      `{}`,
	"/apis":                     `{"groups": [{"name": "lemnos.dev", "versions": [{"groupVersion": "lemnos.dev/v1alpha1", "version": "v1alpha1"}]}]}`,
	"/apis/lemnos.dev/v1alpha1": `{"groupVersion": "lemnos.dev/v1alpha1", "resources": [{"name": "runnerconfigs", "kind": "RunnerConfig", "namespaced": true}]}`,
	"/apis/lemnos.dev/v1alpha1/namespaces/team/runnerconfigs/prod-1": waitingRun,
}

// serveManagement puts a dashboard before an API server that has only waitingRun, and that counts and accepts every write.
func serveManagement(t *testing.T) (address string, writes *atomic.Int32) {
	t.Helper()
	writes = new(atomic.Int32)
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case strings.HasSuffix(r.URL.Path, "/selfsubjectreviews"):
			fmt.Fprint(w, `{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "status": {"userInfo": {"username": "ada"}}}`)
		case r.Method != http.MethodGet:
			writes.Add(1)
			fmt.Fprint(w, waitingRun)
		case answers[r.URL.Path] != "":
			fmt.Fprint(w, answers[r.URL.Path])
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(api.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		"{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", api.URL), 0o600))
	client, err := fleet.New(fleet.Options{Kubeconfig: kubeconfig})
	check(t, err)
	return serve(t, ui.NewManagement(t.Context(), client, false)), writes
}

func TestAnActionWritesOnlyIfItIsInOrder(t *testing.T) {
	address, writes := serveManagement(t)
	const suspend = `{"suspend": true}`
	request := func(kind, name, spec string) string {
		return fmt.Sprintf(`{"kind": %q, "name": %q, "spec": %s}`, kind, name, spec)
	}
	for _, c := range []struct {
		name, path, body string
		headers          map[string]string
		// refusal is empty if there should be one write.
		refusal string
	}{
		{"a suspension", "prod/suspend", suspend, asJSON, ""},
		{"from a foreign page", "prod/suspend", suspend, map[string]string{"Content-Type": "application/json", "Origin": "https://foreign.example"}, "its own page"},
		{"as a plain form", "prod/suspend", suspend, map[string]string{"Content-Type": "text/plain"}, "application/json"},
		{"with no type", "prod/suspend", suspend, nil, "application/json"},
		{"not JSON", "prod/suspend", "suspend=true", asJSON, "read the form"},
		{"an unknown field", "prod/suspend", `{"suspend": true, "force": true}`, asJSON, "unknown field"},
		{"too large", "prod/suspend", strings.Repeat(" ", 1<<20) + suspend, asJSON, "too large"},
		{"a path for a name", "prod%2Fstatus/suspend", suspend, asJSON, "not the name of a cluster"},

		{"an approval", "prod/approve", `{"run": "prod-1", "uid": "current", "typed": "prod"}`, asJSON, ""},
		{"of an earlier run of that name", "prod/approve", `{"run": "prod-1", "uid": "earlier", "typed": "prod"}`, asJSON, "another plan"},
		{"of no run in particular", "prod/approve", `{"run": "prod-1", "typed": "prod"}`, asJSON, "another plan"},
		{"from another cluster's page", "test/approve", `{"run": "prod-1", "uid": "current", "typed": "test"}`, asJSON, "another plan"},
		{"of a reset with no name typed", "prod/approve", `{"run": "prod-1", "uid": "current"}`, asJSON, "type its name"},

		{"a request", "prod/create", request("ClusterReset", "end", `{"cluster": "prod"}`), asJSON, ""},
		{"for another cluster", "prod/create", request("ClusterReset", "end", `{"cluster": "test"}`), asJSON, "no pool or request"},
		{"of a kind with no form", "prod/create", request("RunnerConfig", "end", `{"cluster": "prod"}`), asJSON, "no pool or request"},
		{"with a bad name", "prod/create", request("ClusterReset", "The End", `{"cluster": "prod"}`), asJSON, "cannot name"},
		{"with a field that its kind lacks", "prod/create", request("ClusterReset", "end", `{"cluster": "prod", "typo": 1}`), asJSON, "does not fit"},

		{"a size below zero", "prod/scale", `{"name": "general", "replicas": -1}`, asJSON, "a count from 0"},
		{"no size", "prod/scale", `{"name": "general"}`, asJSON, "a count from 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := send(t, http.MethodPost, address+"api/clusters/team/"+c.path, c.headers, c.body)
			written, accepted := writes.Swap(0), c.refusal == ""
			if (written > 0) != accepted || (got.code == http.StatusOK) != accepted || !strings.Contains(got.body, c.refusal) {
				t.Errorf("%d writes, and the answer %d %s; want the refusal %q", written, got.code, got.body, c.refusal)
			}
		})
	}
}
