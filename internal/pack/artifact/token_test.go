package artifact_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/pack/registrytest"
)

// Hosted registries speak HTTPS, and trade a login for a token.
func TestARegistryWithTLSAndTokens(t *testing.T) {
	backend := &url.URL{Scheme: "http", Host: registrytest.Start(t).Host()}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(backend)
		r.SetXForwarded()
	}}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/token" && password == "hunter2":
			fmt.Fprint(w, `{"token": "granted"}`)
		case r.Header.Get("Authorization") == "Bearer granted":
			proxy.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="https://%s/token",service="test"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()

	host := server.Listener.Addr().String()
	auth, err := artifact.AuthFromDockerConfig(fmt.Appendf(nil, `{"auths": {%q: {"username": "ops", "password": "hunter2"}}}`, host))
	if err != nil {
		t.Fatal(err)
	}
	a := encode(t, pack(t, manifests))
	if err := a.Push(t.Context(), host+"/web", auth); err == nil {
		t.Fatal("an unknown CA was trusted")
	}

	usual := http.DefaultTransport
	http.DefaultTransport = server.Client().Transport
	defer func() { http.DefaultTransport = usual }()

	if err := a.Push(t.Context(), host+"/web", auth); err != nil {
		t.Fatal(err)
	}
	if got, err := artifact.Pull(t.Context(), host+"/web", a.Digest(), auth); err != nil || len(got.Objects) != 2 {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := artifact.Pull(t.Context(), host+"/web", a.Digest(), artifact.Auth{}); err == nil {
		t.Error("an anonymous pull worked")
	}
}
