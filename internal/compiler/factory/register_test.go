package factory

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

const guestAgentID = "ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// imagesAt returns the images of a cluster with one node for each factory. The
// nodes share a schematic, and differ in their Talos version.
func imagesAt(t *testing.T, factories ...string) []*Image {
	tc := &v1alpha1.TalosCluster{}
	s := &tc.Spec
	tc.Name, s.TalosVersion, s.KubernetesVersion, s.ConfigContract, s.ClusterEndpoint = "a", "v1.12.6", "v1.34.3", "v1.12", "192.0.2.1"
	for i, factory := range factories {
		n := v1alpha1.Node{Name: fmt.Sprint("cp-", i), Address: fmt.Sprint("192.0.2.", i+1)}
		n.TalosVersion, n.Image = fmt.Sprint("v1.12.", i), &v1alpha1.Image{Factory: factory, Extensions: []string{"siderolabs/qemu-guest-agent"}}
		s.ControlPlane.Nodes = append(s.ControlPlane.Nodes, n)
	}
	c, problems := cluster.Resolve(tc, cluster.Inputs{})
	check(t, problems.Err())
	images, err := Images(c, Selection{})
	check(t, err)
	return images
}

// accept answers as a factory does for a schematic that is in canonical form.
func accept(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if r.Method != http.MethodPost || r.URL.Path != "/schematics" {
		http.NotFound(w, r)
		return
	}
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintf(w, `{"id": "%x"}`, sha256.Sum256(body))
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func newClient(t *testing.T, env map[string]string) *Client {
	home := t.TempDir()
	return &Client{Timeout: time.Minute, Getenv: func(name string) string {
		if name == "HOME" {
			return home
		}
		return env[name]
	}}
}

func TestEachSchematicIsPostedOnce(t *testing.T) {
	var posts atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) { posts.Add(1); accept(w, r) })
	images := imagesAt(t, url, url)
	problems := newClient(t, nil).Register(t.Context(), images)
	if problems != nil || posts.Load() != 1 || images[0].RegisteredID != guestAgentID || images[1].RegisteredID != guestAgentID {
		t.Errorf("%d posts gave %+v: %v", posts.Load(), images, problems)
	}
}

func TestAPrivateAuthorityMustBeNamed(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(accept))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	client, images := newClient(t, nil), imagesAt(t, server.URL)
	if problems := client.Register(t.Context(), images); !strings.Contains(problems.Error(), "--factory-ca-file") {
		t.Errorf("without the authority: %v", problems)
	}
	client.CAFile = filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(client.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	if problems := client.Register(t.Context(), images); problems != nil || images[0].RegisteredID != guestAgentID {
		t.Errorf("with the authority: %v", problems)
	}
}

func TestCredentialsAreFound(t *testing.T) {
	pair := base64.StdEncoding.EncodeToString([]byte("ada:pass:word"))
	helpers := t.TempDir()
	script := "#!/bin/sh\necho '{\"Username\": \"ada\", \"Secret\": \"pass:word\"}'\n"
	check(t, os.WriteFile(filepath.Join(helpers, "docker-credential-test"), []byte(script), 0o700))
	t.Setenv("PATH", helpers)

	for name, c := range map[string]struct {
		env          map[string]string
		docker, want string
	}{
		"a password":           {env: map[string]string{usernameVariable: "ada", passwordVariable: "pass:word"}, want: "Basic " + pair},
		"a token first":        {env: map[string]string{tokenVariable: "t"}, docker: `{"auths": {"HOST": {"auth": "` + pair + `"}}}`, want: "Bearer t"},
		"a Docker login":       {docker: `{"auths": {"https://HOST/v1/": {"auth": "` + pair + `"}}}`, want: "Basic " + pair},
		"a Docker store":       {docker: `{"auths": {"HOST": {}}, "credsStore": "test"}`, want: "Basic " + pair},
		"a Docker helper":      {docker: `{"credHelpers": {"HOST": "test"}}`, want: "Basic " + pair},
		"another host's login": {docker: `{"auths": {"HOST0": {"auth": "` + pair + `"}}, "credsStore": "test"}`},
	} {
		t.Run(name, func(t *testing.T) {
			got := make(chan string, 1)
			url := serve(t, func(w http.ResponseWriter, r *http.Request) { got <- r.Header.Get("Authorization"); accept(w, r) })
			client := newClient(t, c.env)
			if dir := filepath.Join(client.Getenv("HOME"), ".docker"); c.docker != "" {
				check(t, os.Mkdir(dir, 0o700))
				config := strings.ReplaceAll(c.docker, "HOST", strings.TrimPrefix(url, "http://"))
				check(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600))
			}
			check(t, client.Register(t.Context(), imagesAt(t, url)).Err())
			if header := <-got; header != c.want {
				t.Errorf("sent %q, want %q", header, c.want)
			}
		})
	}
}

func TestCredentialsGoOnlyWhereTheyBelong(t *testing.T) {
	client := newClient(t, map[string]string{tokenVariable: "hunter2"})
	// These are only looked up: nothing is sent.
	for _, image := range imagesAt(t, publicHost, "http://factory.example.com:8080") {
		if login, err := client.credentials(t.Context(), image); err != nil || login != (credentials{}) {
			t.Errorf("%s would get credentials: %v", image.factoryURL(), err)
		}
	}
	unwanted := func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") }
	if problems := client.Register(t.Context(), imagesAt(t, serve(t, unwanted), serve(t, unwanted))); !strings.Contains(problems.Error(), "could be for any of") {
		t.Errorf("with two factories: %v", problems)
	}
}

func TestFailuresAreExplained(t *testing.T) {
	other := strings.Repeat("ab", 32)
	elsewhere := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") })
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", elsewhere)
			http.Error(w, strings.ReplaceAll(body, "ECHO", r.Header.Get("Authorization")), status)
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"write schematicID: " + other:    answer(http.StatusCreated, `{"id": "`+other+`"}`),
		"holds no schematic ID":          answer(http.StatusOK, "<html>"),
		"larger than 1 MiB":              answer(http.StatusCreated, strings.Repeat(" ", maxBytes)),
		"redirects are not followed":     answer(http.StatusTemporaryRedirect, ""),
		"did not accept the credentials": answer(http.StatusUnauthorized, "ECHO"),
		"Bad Request: unknown field":     answer(http.StatusBadRequest, "unknown field \x1b[2J ECHO"),
		"no answer within": func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
	} {
		client := newClient(t, map[string]string{tokenVariable: "hunter2"})
		if want == "no answer within" {
			client.Timeout = 50 * time.Millisecond
		}
		problems := client.Register(t.Context(), imagesAt(t, serve(t, handler)))
		if got := problems.Error(); !problems.HasErrors() || !strings.Contains(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "\x1b") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
