// Package fleet_test runs the commands that read a management cluster against a
// real API server. No operator runs there: each script makes its own objects, in
// a namespace with the script's name.
package fleet_test

import (
	"bytes"
	"context"
	"flag"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"lemnos.dev/lemnos/internal/cli"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

var update = flag.Bool("update", false, "rewrite the expected output in the scripts")

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"lemnos": func() {
		os.Exit(cli.Main(context.Background(), os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
	}})
}

func TestManagementCluster(t *testing.T) {
	admin, tools := sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig, testtool.Path(t, "kubectl")
	cache := t.TempDir()
	kubectl := func(t *testing.T, args ...string) {
		t.Helper()
		if out, err := exec.CommandContext(t.Context(), tools, append(args, "--kubeconfig", admin, "--cache-dir", cache)...).CombinedOutput(); err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
	}
	if _, stderr := lemnos(t, "log", "--kubeconfig", admin); !strings.Contains(stderr, "not a management cluster") {
		t.Errorf("without the CRDs, log says %q", stderr)
	}
	kubectl(t, "apply", "--server-side", "-f", "../../charts/lemnos/crds")
	// The server knows a field of pools that this version does not.
	for crd, pool := range map[string]string{"nodepools": "", "talosclusters": "/properties/workers/items"} {
		kubectl(t, "patch", "crd", crd+".lemnos.dev", "--type", "json", "-p",
			`[{"op": "add", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec`+pool+`/properties/future", "value": {"type": "string"}}]`)
	}
	kubectl(t, "wait", "--for=condition=Established", "crd", "--all")

	t.Run("why never receives a Secret's data", func(t *testing.T) {
		kubectl(t, "create", "secret", "generic", "watched", "--from-literal=key=hunter2")
		server, received := recordingProxy(t, admin)
		stdout, stderr := lemnos(t, "why", "secret/watched", "--kubeconfig", variant(t, admin, t.TempDir(), func(c *api.Config, current *api.Context) {
			c.Clusters[current.Cluster] = &api.Cluster{Server: server.URL}
		}))
		server.Close()
		// As it is in protobuf, and in JSON.
		if got := received.String(); !strings.Contains(got, "watched") || strings.Contains(got, "hunter2") || strings.Contains(got, "aHVudGVyMg") {
			t.Errorf("the server sent the data, or not even the name; the command printed %s%s", stdout, stderr)
		}
	})

	t.Run("a move loses nothing", func(t *testing.T) { testMoves(t, admin) })

	examples, err := filepath.Abs("../../examples")
	check(t, err)
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, UpdateScripts: *update, Cmds: commands,
		Setup: func(env *testscript.Env) error {
			namespace := strings.TrimPrefix(filepath.Base(env.WorkDir), "script-")
			kubectl(t, "create", "namespace", namespace)
			env.Setenv("KUBECONFIG", variant(t, admin, env.WorkDir, func(c *api.Config, current *api.Context) {
				current.Namespace = namespace
				// The context "guest" has only the roles that a script gives it.
				guest := c.AuthInfos[current.AuthInfo].DeepCopy()
				guest.Impersonate = "guest"
				c.AuthInfos["guest"], c.Contexts["guest"] = guest, &api.Context{Cluster: current.Cluster, AuthInfo: "guest", Namespace: namespace}
			}))
			env.Setenv("HOME", env.WorkDir+"/.home")
			env.Setenv("KUBECTL", tools)
			env.Setenv("SOPS", testtool.Path(t, "sops"))
			env.Setenv("EXAMPLES", examples)
			return nil
		},
	})
}

func lemnos(t *testing.T, args ...string) (stdout, stderr string) {
	var out, errs strings.Builder
	cli.Main(t.Context(), args, cli.Streams{Out: &out, Err: &errs})
	return out.String(), errs.String()
}

// variant writes a changed copy of a kubeconfig to dir, and returns its path.
func variant(t *testing.T, kubeconfig, dir string, change func(c *api.Config, current *api.Context)) string {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	check(t, err)
	change(config, config.Contexts[config.CurrentContext])
	path := filepath.Join(dir, "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, path))
	return path
}

// recordingProxy keeps what the API server answers about Secrets. Read that once the proxy is closed.
func recordingProxy(t *testing.T, kubeconfig string) (*httptest.Server, *bytes.Buffer) {
	proxy := proxyTo(t, kubeconfig)
	var received bytes.Buffer
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/secrets") {
			w = recorder{w, &received}
		}
		proxy.ServeHTTP(w, r)
	})), &received
}

func proxyTo(t *testing.T, kubeconfig string) http.Handler {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check(t, err)
	target, err := url.Parse(config.Host)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(config)
	check(t, err)
	return proxy
}

type recorder struct {
	http.ResponseWriter
	body *bytes.Buffer
}

func (r recorder) Write(p []byte) (int, error) {
	r.body.Write(p)
	return r.ResponseWriter.Write(p)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
