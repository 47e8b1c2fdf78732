package fleet_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd/api"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/fleet"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

// explained is what Explain should say of a node.
type explained struct {
	name, cluster, node string
	// fields holds "source field:line" by a part of "path=value".
	fields map[string]string
	// notes holds a part of each note, and err a part of the error.
	notes []string
	err   string
}

func TestExplain(t *testing.T) {
	admin, tool, cache := sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig, testtool.Path(t, "kubectl"), t.TempDir()
	kubectl := func(args ...string) {
		t.Helper()
		if out, err := exec.CommandContext(t.Context(), tool, append(args, "--kubeconfig", admin, "--cache-dir", cache)...).CombinedOutput(); err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
	}
	kubectl("apply", "--server-side", "-f", "../../charts/lemnos/crds")
	kubectl("wait", "--for=condition=Established", "crd", "--all")
	kubectl("create", "-f", "testdata/explain.yaml")
	kubectl("patch", "talosclusters.lemnos.dev", "prod", "--subresource=status", "--type=merge", "-p",
		`{"status": {"layers": ["NodeMaintenance/tune", "NodeMaintenance/deleted", "NodeOperation/shrink", "NodeOperation/grow"]}}`)

	proxy := proxyTo(t, admin)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || strings.Contains(r.URL.Path, "/secrets") {
			t.Errorf("Explain sent %s %s", r.Method, r.URL.Path)
		}
		proxy.ServeHTTP(w, r)
	}))
	defer server.Close()
	watched := variant(t, admin, t.TempDir(), func(c *api.Config, current *api.Context) {
		c.Clusters[current.Cluster] = &api.Cluster{Server: server.URL}
	})

	sealed := []string{"spec.valuesFrom[0] is in the Secret values", "spec.patches[2] is in a Secret, so what it sets is not shown.", "spec.patches[3] uses a value from a Secret"}
	for _, want := range []explained{
		{name: "a listed node", cluster: "prod", node: "cp", notes: sealed, fields: map[string]string{
			"from.inline":                    "patch spec.patches[0]:3",
			"auth.password":                  "patch spec.patches[0]:7",
			"from.configmap":                 "patch spec.patches[1]:3",
			"from.secret":                    "",
			"from.value":                     "patch spec.patches[3]:1",
			"from.hardening":                 "hardening HardeningProfile base: spec.sysctls[from.hardening]:0",
			"from.profile":                   "hardening HardeningProfile base: spec.patches[0]:1",
			"from.layer":                     "patch NodeMaintenance tune: spec.patches[0]:1",
			"from.pending":                   "",
			"from.pool":                      "",
			"example.com/site":               "setting spec.labels[example.com/site]:0",
			"cluster.clusterName":            "setting metadata.name:0",
			"cluster.network.dnsDomain":      "default :0",
			"machine.token":                  "secrets :0",
			"cluster.controlPlane.endpoint=": "setting spec.clusterEndpoint:0",
		}},
		{name: "a node after one that a layer took out", cluster: "prod", node: "w2", notes: sealed, fields: map[string]string{
			"from.node": "patch spec.workers[0].nodes[1].patches[0]:1", "from.layer": "",
		}},
		{name: "a node that a layer added", cluster: "prod", node: "w3", notes: sealed, fields: map[string]string{
			"=w3": "setting NodeOperation grow: spec.newNodes[0].name:0",
		}},
		{name: "a counted Host", cluster: "prod", node: "prod-metal-0", notes: sealed, fields: map[string]string{"=192.0.2.30": "patch spec.workers[1].patches[0]:1"}},
		{name: "a VM of a NodePool", cluster: "prod", node: "prod-burst-0", notes: sealed, fields: map[string]string{
			"from.pool":            "patch NodePool prod-burst: spec.patches[0]:1",
			"=NoSchedule":          "setting NodePool prod-burst: spec.taints:0",
			"machine.install.disk": "setting NodePool prod-burst: spec.machineTemplate:0",
		}},
		{name: "a hosted control plane", cluster: "hosted", node: "hosted-a-0", notes: []string{"hosted control plane's endpoint and CA"}, fields: map[string]string{"machine.type=worker": "setting spec.workers[0].machineTemplate:0"}},
		{name: "an external control plane", cluster: "external", node: "w", notes: []string{"external control plane's"}, fields: map[string]string{"machine.type=worker": "setting spec.workers[0].nodes[0]:0"}},
		{name: "Cluster API", cluster: "capi", node: "capi-cp-x7", notes: []string{"MAC"}, fields: map[string]string{"=192.0.2.50": "patch spec.patches[0]:1"}},
		{name: "a VM that has yet to join", cluster: "prod", node: "prod-burst-1", err: "not a node yet"},
		{name: "a NodePool at fault", cluster: "prod", node: "b1", err: "the NodePool prod-broken is left out: spec.patches[0]: there is no ConfigMap gone"},
		{name: "a node that a layer took out", cluster: "prod", node: "w1", err: `has no node "w1"`},
		{name: "no such cluster", cluster: "no\x1b/ne", node: "cp", err: "has no TalosCluster no/ne"},
	} {
		t.Run(want.name, func(t *testing.T) { want.check(t, watched) })
	}

	as := func(user string) string {
		return variant(t, admin, t.TempDir(), func(c *api.Config, current *api.Context) { c.AuthInfos[current.AuthInfo].Impersonate = user })
	}
	t.Run("a user who may read only Lemnos's kinds", func(t *testing.T) {
		explained{
			cluster: "prod", node: "prod-burst-0", notes: slices.Insert(slices.Clone(sealed), 1, "spec.patches[1] is in the ConfigMap tuning, which you may not read"),
			fields: map[string]string{"from.configmap": "", "from.pool": "patch NodePool prod-burst: spec.patches[0]:1"},
		}.check(t, as("reader"))
	})
	t.Run("a user who may read nothing", func(t *testing.T) { explained{cluster: "prod", node: "cp", err: "forbidden"}.check(t, as("stranger")) })
}

func (want explained) check(t *testing.T, kubeconfig string) {
	client, err := fleet.New(fleet.Options{Kubeconfig: kubeconfig, Namespace: "default"})
	check(t, err)
	fields, notes, err := client.Explain(t.Context(), want.cluster, want.node)
	if (err != nil) != (want.err != "") || err != nil && !strings.Contains(err.Error(), want.err) {
		t.Fatalf("the error is %v, want %q", err, want.err)
	}
	if !slices.EqualFunc(notes, want.notes, strings.Contains) {
		t.Errorf("the notes are %q, want %q", notes, want.notes)
	}
	for part, origin := range want.fields {
		got := ""
		if i := slices.IndexFunc(fields, func(e load.Explanation) bool { return strings.Contains(e.Path+"="+e.Value, part) }); i >= 0 {
			got = fmt.Sprintf("%s %s%s:%d", fields[i].Source, fields[i].File, fields[i].Field, fields[i].Line)
		}
		if got != origin {
			t.Errorf("%s is from %q, want %q", part, got, origin)
		}
	}
	all, err := json.Marshal([]any{fields, notes, fmt.Sprint(err)})
	check(t, err)
	for _, never := range []string{"hunter2", `\u001b`, "\u202e"} {
		if strings.Contains(string(all), never) {
			t.Errorf("the answer holds %q", never)
		}
	}
}
