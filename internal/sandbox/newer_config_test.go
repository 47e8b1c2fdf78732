package sandbox_test

import (
	"strings"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"google.golang.org/grpc/codes"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func withDocuments(data []byte, documents ...string) []byte {
	for _, document := range documents {
		data = []byte(string(data) + "---\n# as  written\n{apiVersion: v1alpha1, kind: " + document + "}\n")
	}
	return data
}

func TestConfigThatIsNewerThanTheLoader(t *testing.T) {
	t.Parallel()
	const (
		environment = "EnvironmentConfig, variables: {A: b}"
		sysctl      = "SysctlConfig, params: {vm.swappiness: '1'}"
		apiServer   = "KubeAPIServerConfig, image: 'registry.k8s.io/kube-apiserver:v1.34.3'"
	)
	r := newRig(t, sandboxtest.Options{Hosts: 1, Light: true})
	l := lone{r, r.configure(t, 0, r.controlPlane(t, 0))}
	r.useTalosctl(t)
	base := r.controlPlane(t, 0, "machine: {kubelet: {extraArgs: {node-labels: LIST}}}", "cluster: {network: {cni: {name: flannel, flannel: {extraArgs: [FIELD]}}}}")
	list := []byte(strings.Replace(string(base), "LIST", "[a=b, c=d]", 1))
	field := []byte(strings.Replace(string(base), " flannel:\n", " flannel:\n                kubeNetworkPoliciesEnabled: true\n", 1))

	refuses := func(data []byte, parts ...string) {
		t.Helper()
		wantStatus(t, errOf(apply(t, l.c, dryRun(data, modeAuto))), codes.InvalidArgument, parts...)
	}
	keeps := func(data []byte, inDiff string) {
		t.Helper()
		wantText(t, must(apply(t, l.c, dryRun(data, modeAuto)))(t).GetModeDetails(), inDiff)
		must(apply(t, l.c, inMode(modeNoReboot, data)))(t)
		wantText(t, must(apply(t, l.c, dryRun(data, modeAuto)))(t).GetModeDetails(), "No changes.")
		for _, id := range []string{config.ActiveID, config.PersistentID} {
			shown := r.talosctl(t, "get", "machineconfig", id, "-n", r.at(0), "-o", "jsonpath={.spec}")
			wantEqual(t, strings.TrimSpace(shown), strings.TrimSpace(string(data)))
		}
	}

	refuses(withDocuments(base, environment), `"EnvironmentConfig" "v1alpha1": not registered`)
	refuses(list, "!!seq")
	refuses(field, "unknown keys", "kubeNetworkPoliciesEnabled")

	l.upgrade(t, installer("v1.13.0"))
	keeps(list, "node-labels: [a=b, c=d]")
	keeps(field, "+                kubeNetworkPoliciesEnabled: true")
	keeps(withDocuments(base, environment), "EnvironmentConfig")
	refuses(withDocuments(base, environment, environment), "duplicate document")
	refuses(withDocuments(base, environment, sysctl), `"SysctlConfig" "v1alpha1": not registered`)
	refuses(withDocuments(base, "VolumeConfig, name: EPHEMERAL, mount: {disableAccessTime: true}"), "unknown keys")

	l.upgrade(t, installer("v1.14.0"))
	keeps(withDocuments(list, environment, sysctl), "SysctlConfig")
	refuses(withDocuments(base, sysctl, "NoSuchConfig"), `"NoSuchConfig" "v1alpha1": not registered`)
	refuses(withDocuments(base, apiServer), "kube-apiserver config is already set in v1alpha1 config (.cluster.apiServer)")
	refuses(withDocuments(base, "ResolverConfig, hostDNS: {enabled: true}"), ".machine.features.hostDNS is already set")
	moved := r.controlPlane(t, 0, "cluster: {apiServer: {$patch: delete}, controlPlane: {$patch: delete}}")
	moved = []byte(strings.Replace(string(moved), "    clusterName: test\n", "", 1))
	keeps(withDocuments(moved, apiServer, "KubeClusterConfig, clusterName: test, endpoint: 'https://"+r.at(0)+":6443'"), "KubeClusterConfig")

	// Talos 1.13 cannot load this config.
	ok(t, send(t, l.c, "Rollback"))
	wantClosed(t, r.at(0))
}
