package httpapi_test

import (
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"k8s.io/apimachinery/pkg/util/version"

	"lemnos.dev/lemnos/internal/sandbox/modelkube/httpapi"
	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
	"lemnos.dev/lemnos/internal/sandbox/seed"
)

const (
	admins      = "system:masters"
	flowSchemas = "/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas"
)

func server(release string, objects *store.Store) *httpapi.Handler {
	return &httpapi.Handler{Version: version.MustParseSemantic(release), Store: func() (*store.Store, <-chan struct{}) { return objects, nil }}
}

// get asks as a member of group, or without a certificate if that is empty.
func get(t *testing.T, h http.Handler, group, path string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	if group != "" {
		chain := []*x509.Certificate{{Subject: pkix.Name{CommonName: "tester", Organization: []string{group}}}}
		r.TLS = &tls.ConnectionState{PeerCertificates: chain, VerifiedChains: [][]*x509.Certificate{chain}}
	}
	h.ServeHTTP(w, r)
	return w
}

func TestWhoIsAnswered(t *testing.T) {
	objects := store.New(seed.New(1))
	for _, c := range []struct {
		name        string
		objects     *store.Store
		group, path string
		want        int
	}{
		{"an admin reads", objects, admins, "/api/v1/nodes", http.StatusOK},
		{"another user discovers", objects, "viewers", "/api/v1", http.StatusOK},
		{"another user does not read", objects, "viewers", "/api/v1/nodes", http.StatusForbidden},
		{"a stranger gets nothing", objects, "", "/readyz", http.StatusUnauthorized},
		{"without quorum it is not ready", nil, admins, "/readyz", http.StatusInternalServerError},
		{"without quorum a read times out", nil, admins, "/api/v1/nodes", http.StatusGatewayTimeout},
		{"without quorum the version is known", nil, admins, "/version", http.StatusOK},
		{"a removed API is gone", objects, admins, flowSchemas, http.StatusNotFound},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if got := get(t, server("1.32.0", c.objects), c.group, c.path); got.Code != c.want {
					t.Errorf("got %d %s, want %d", got.Code, got.Body, c.want)
				}
			})
		})
	}
}

func TestTheUseOfADeprecatedAPIShowsInTheMetrics(t *testing.T) {
	const line = `apiserver_requested_deprecated_apis{group="flowcontrol.apiserver.k8s.io",removed_release="1.32",resource="flowschemas",subresource="",version="v1beta3"} 1`
	h := server("1.31.4", store.New(seed.New(1)))
	if metrics := get(t, h, admins, "/metrics").Body.String(); strings.Contains(metrics, line) {
		t.Errorf("the use is counted before it happened:\n%s", metrics)
	}
	if got := get(t, h, admins, flowSchemas); got.Code != http.StatusOK || got.Header().Get("Warning") == "" {
		t.Errorf("got %d with headers %v, want a list and a warning", got.Code, got.Header())
	}
	if metrics := get(t, h, admins, "/metrics").Body.String(); !strings.Contains(metrics, line) {
		t.Errorf("the use is missing from:\n%s", metrics)
	}
}
