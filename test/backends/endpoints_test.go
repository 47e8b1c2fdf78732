package backends_test

import (
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/azure"
	"lemnos.dev/lemnos/internal/backend/hetzner"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

// serve returns the URL of a handler, and the certificate that all such servers have.
func serve(t *testing.T, handler http.HandlerFunc) (url, ca string) {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// anyAuthority returns the URL of one that gives everybody a token.
func anyAuthority(t *testing.T) string {
	url, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		base := "https://" + r.Host + "/" + strings.Split(r.URL.Path, "/")[1]
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"issuer": "%[1]s/v2.0", "authorization_endpoint": "%[1]s/a", "token_endpoint": "%[1]s/token", "access_token": "t0ken", "expires_in": 3600}`, base)
	})
	return url
}

func TestCredentialsGoOnlyToTheLocationsEndpoints(t *testing.T) {
	t.Parallel()
	elsewhere, ca := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("another host got %s %s", r.Method, r.URL) })
	redirect, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	misleading, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"value": [], "nextLink": "%[1]s/next", "issuer": "https://%[2]s%[3]s", "authorization_endpoint": "%[1]s/a", "token_endpoint": "%[1]s/token"}`,
			elsewhere, r.Host, strings.TrimSuffix(r.URL.Path, "/.well-known/openid-configuration"))
	})

	h := must(hetzner.New(owner, v1alpha1.HetznerLocation{Endpoint: redirect, Trust: v1alpha1.Trust{CA: ca}}, v1alpha1.HetznerAccount{}, map[string][]byte{"token": []byte("t0ken")}))(t)
	wantError(t, errOf(h.List(t.Context())), nil, "redirects are not followed")

	s := start(t, cloud.Azure)
	standIn := *s.location.Azure
	for name, tc := range map[string]struct{ authority, want string }{
		"a redirect by the authority": {redirect, "redirects are not followed"},
		"a token endpoint elsewhere":  {misleading, "requests go only to"},
	} {
		t.Run(name, func(t *testing.T) {
			location := v1alpha1.AzureLocation{Endpoint: standIn.Endpoint, Authority: tc.authority, Trust: v1alpha1.Trust{CA: ca + standIn.CA}}
			wantError(t, errOf(must(azure.New(owner, location, *standIn.Account, s.secret))(t).List(t.Context())), nil, tc.want)
		})
	}
	t.Run("a next page elsewhere", func(t *testing.T) {
		location := v1alpha1.AzureLocation{Endpoint: misleading, Authority: anyAuthority(t), Trust: v1alpha1.Trust{CA: ca}}
		wantError(t, errOf(must(azure.New(owner, location, *standIn.Account, s.secret))(t).List(t.Context())), nil, "requests go only to")
	})
}

func TestLocationsThatAreWrong(t *testing.T) {
	t.Parallel()
	for _, location := range []v1alpha1.HetznerLocation{
		{Endpoint: "http://127.0.0.1:1"}, {Endpoint: "https://"}, {Endpoint: "https://user:pass@127.0.0.1:1"}, {Endpoint: "https://127.0.0.1:1/v1?"},
		{Endpoint: "https://127.0.0.1:1", Trust: v1alpha1.Trust{CA: "not PEM"}},
	} {
		wantError(t, errOf(hetzner.New(owner, location, v1alpha1.HetznerAccount{}, map[string][]byte{"token": []byte("t0ken")})), backend.ErrInvalid)
	}
}

// A proxy's empty answer must not pass for a project without servers.
func TestAnAnswerThatIsNotHetzners(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusOK, http.StatusNotFound} {
		endpoint, ca := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, "<html>")
		})
		b := must(hetzner.New(owner, v1alpha1.HetznerLocation{Endpoint: endpoint, Trust: v1alpha1.Trust{CA: ca}}, v1alpha1.HetznerAccount{}, map[string][]byte{"token": []byte("t0ken")}))(t)
		wantError(t, errOf(b.List(t.Context())), nil)
		if _, err := b.Get(t.Context(), "w-0"); err == nil || errors.Is(err, backend.ErrNotFound) {
			t.Errorf("after a %d, got %v", status, err)
		}
	}
}

func TestAnAzureAccountThatSeesOnlyItsGroup(t *testing.T) {
	t.Parallel()
	var power atomic.Value
	endpoint, ca := serve(t, func(w http.ResponseWriter, r *http.Request) {
		vm := `{"name": "w-0", "tags": {"lemnos.dev_owner": "` + owner.ID + `"}, "properties": {"provisioningState": "Succeeded"%s}}`
		switch {
		case !strings.Contains(r.URL.Path, "/resourceGroups/"):
			w.WriteHeader(http.StatusForbidden)
		case strings.HasSuffix(r.URL.Path, "/w-0"):
			fmt.Fprintf(w, vm, fmt.Sprintf(`, "instanceView": {"statuses": [{"code": "PowerState/%s"}]}`, power.Load()))
		default:
			fmt.Fprintf(w, `{"value": [`+vm+`]}`, "")
		}
	})
	b := must(azure.New(owner, v1alpha1.AzureLocation{Endpoint: endpoint, Authority: anyAuthority(t), Trust: v1alpha1.Trust{CA: ca}},
		v1alpha1.AzureAccount{Subscription: "s", ResourceGroup: "g", Region: "r"},
		map[string][]byte{"tenantID": []byte("t"), "clientID": []byte("c"), "clientSecret": []byte("s3cret")}))(t)
	power.Store("deallocated")
	if got := must(b.Get(t.Context(), "w-0"))(t).State; got != v1alpha1.MachineStopped {
		t.Errorf("a deallocated VM is %s", got)
	}
	power.Store("running")
	if got := must(b.List(t.Context()))(t); len(got) != 1 || got[0].State != v1alpha1.MachineRunning {
		t.Errorf("once it runs again, the list has %+v", got)
	}
}
