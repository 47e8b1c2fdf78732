package render_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/render"
)

const harmless = "machine: {sysctls: {a: b}}"

// expectBlame puts a patch between two harmless ones on the control plane, and
// expects one problem that names it and the line.
func expectBlame(t *testing.T, override, patch string, severity diag.Severity, line int, message string) {
	t.Helper()
	tc := spec(t, override)
	tc.Spec.ControlPlane.Patches = inline(harmless, patch, harmless)
	c, bundle := resolve(t, tc), testSecrets(t)

	_, problems := render.Check(c, bundle)
	if len(problems) != 1 {
		t.Fatalf("got %d problems, want 1:\n%v", len(problems), problems)
	}
	d := problems[0]
	if d.Severity != severity || d.Field != "spec.controlPlane.patches[1]" || d.TextLine != line || !strings.Contains(d.Message, message) || d.Fix == "" {
		t.Errorf("got, on line %d:\n%v\nwant, on line %d: %s: %s", d.TextLine, d, line, severity, message)
	}

	r, err := render.New(c, bundle)
	if err == nil {
		_, err = r.Node("cp", render.Versions{})
	}
	if (err != nil) != (severity == diag.Error) {
		t.Errorf("rendering gave the error %v", err)
	}
}

func TestHostnamePatchNeverYieldsAnInvalidConfig(t *testing.T) {
	for form, patch := range map[string]string{
		"field":    "machine:\n  network:\n    hostname: %s",
		"document": "apiVersion: v1alpha1\nkind: HostnameConfig\nhostname: %s",
	} {
		for _, contract := range []string{"v1.11", "v1.12"} {
			t.Run(form+"/"+contract, func(t *testing.T) {
				override := "configContract: " + contract
				tc := spec(t, override)
				want := node(t, tc, "cp")
				tc.Spec.ControlPlane.Patches = inline(fmt.Sprintf(patch, "cp"))
				got := node(t, tc, "cp")
				if !bytes.Equal(got.Bytes, want.Bytes) || parse(t, got).NetworkHostnameConfig().Hostname() != "cp" {
					t.Error("repeating the node's name changed the config")
				}
				validateStrictly(t, got, "metal")

				expectBlame(t, override, fmt.Sprintf(patch, "other"), diag.Error, 3, "a node's name is its hostname")
			})
		}
	}
}

func TestPatchMayNotChangeSecretsIdentityOrVersions(t *testing.T) {
	const ca = "{crt: b3RoZXI=}"
	for path, value := range map[string]string{
		"machine.token": "other", "machine.ca": "{crt: b3RoZXI=, key: b3RoZXI=}", "machine.acceptedCAs": "[" + ca + "]", "machine.type": "init",
		"cluster.id": "other", "cluster.secret": "other", "cluster.token": "abcdef.0123456789abcdef", "cluster.clusterName": "other",
		"cluster.ca": ca, "cluster.acceptedCAs": "[" + ca + "]", "cluster.aggregatorCA": ca, "cluster.etcd.ca": ca,
		"cluster.serviceAccount": "{key: b3RoZXI=}", "cluster.secretboxEncryptionSecret": "other", "cluster.aescbcEncryptionSecret": "other",
		"machine.install.image": "example.com/installer:v1.12.5", "machine.kubelet.image": "example.com/kubelet:v1.34.30",
		"cluster.apiServer.image": "example.com:5000/apiserver", "cluster.controllerManager.image": "example.com/cm:1.34.3",
		"cluster.scheduler.image": "example.com/scheduler:v1.34.3-rc.0", "cluster.proxy.image": "example.com/proxy:latest",
	} {
		t.Run(path, func(t *testing.T) {
			keys := strings.Split(path, ".")
			var patch strings.Builder
			for depth, key := range keys {
				fmt.Fprintf(&patch, "\n%s%s:", strings.Repeat("  ", depth), key)
			}
			expectBlame(t, "{}", patch.String()+" "+value, diag.Error, len(keys)+1, path)
		})
	}
}

func TestProblemsNameThePatchAndLine(t *testing.T) {
	const add = "- {op: add, path: /machine/env, value: {a: b}}\n"
	for name, tt := range map[string]struct {
		patch   string
		line    int
		message string
	}{
		"syntax":            {"machine:\n  a: b: c", 2, "invalid YAML"},
		"a file name":       {"patches/all.yaml", 1, "not a Talos patch"},
		"misspelt field":    {"machine:\n  kubelet:\n    extraArg: {}", 3, "Talos has no field machine.kubelet.extraArg"},
		"misspelt kind":     {harmless + "\n---\napiVersion: v1alpha1\nkind: Hostname", 4, `unknown document kind "Hostname"`},
		"Kubernetes object": {"apiVersion: v1\nkind: ConfigMap", 2, "not a Talos document"},
		"wrong type":        {"machine:\n  certSANs: {a: b}", 2, "where Talos expects a list"},
		"empty list item":   {"machine:\n  network:\n    interfaces:\n      -", 4, "a list item is empty"},
		"null in a merge":   {"cluster: {apiServer: {admissionControl: [{name: PodSecurity, configuration: {kind: null}}]}}", 1, "a value is missing"},
		"invalid result":    {"machine:\n  network:\n    interfaces:\n      - interface: eth0\n        addresses: [nonsense]", 5, "Talos would refuse the config"},
		"escaped delete":    {"machine:\n  env:\n    $$patch: delete", 3, "$$patch"},
		"absent key":        {"machine:\n  time:\n    servers:\n      $patch: delete", 3, "deletes machine.time.servers, which is not there"},
		"absent document":   {"apiVersion: v1alpha1\nkind: KmsgLogConfig\nname: x\n$patch: delete", 2, "KmsgLogConfig x, which is not there"},
		"deleted token":     {"cluster:\n  token:\n    $patch: delete", 2, "may not change cluster.token"},
		"deleted section":   {"cluster:\n  $patch: delete", 1, "removes the machine or cluster section"},
		"bad operation":     {add + "- {op: append, path: /machine}", 2, "not a JSON patch operation"},
		"absent path":       {add + "- {op: remove, path: /machine/nope}\n" + add, 2, "cannot remove /machine/nope"},
		"unknown path":      {add + "- {op: add, path: /machine/nope, value: 1}\n" + add, 2, "Talos has no field machine.nope"},
		"guarded path":      {add + "- {op: copy, from: /cluster/token, path: /machine/token}", 2, "may not change machine.token"},
	} {
		t.Run(name, func(t *testing.T) { expectBlame(t, "{}", tt.patch, diag.Error, tt.line, tt.message) })
	}
	t.Run("another VIP on the link", func(t *testing.T) {
		expectBlame(t, "controlPlane: {vip: 192.0.2.10}", "machine: {network: {interfaces: [{interface: eth0, dhcp: true, vip: {ip: 192.0.2.9}}]}}",
			diag.Error, 1, "another VIP")
	})
}

func TestDoubtfulPatchesAreWarnings(t *testing.T) {
	for name, tt := range map[string]struct {
		patch   string
		line    int
		message string
	}{
		"repeats the shorthand": {"machine:\n  certSANs: [a.example.com]", 2, "machine.certSANs holds the same item twice"},
		"repeats the base": {
			"cluster:\n  apiServer:\n    admissionControl:\n      - name: PodSecurity\n        configuration:\n          exemptions:\n            namespaces: [kube-system]",
			7, "exemptions.namespaces holds the same item twice",
		},
		"replaces the installer": {"machine:\n  install:\n    image: example.com/installer:v1.12.6", 3, "replaces the installer"},
		"empty":                  {"# later", 0, "the patch is empty"},
	} {
		t.Run(name, func(t *testing.T) {
			expectBlame(t, "certSANs: [a.example.com]", tt.patch, diag.Warning, tt.line, tt.message)
		})
	}
}

func TestPoolMayNotRedirectItsWorkers(t *testing.T) {
	tc := spec(t)
	tc.Spec.Workers[0].Patches = inline("cluster: {controlPlane: {endpoint: https://192.0.2.99:6443}}")
	if _, got := render.Check(resolve(t, tc), nil); len(got) != 1 || !strings.Contains(got[0].Message, "may not change cluster.controlPlane.endpoint") {
		t.Errorf("got %v", got)
	}
}

func TestEndpointPatchStaysOnItsNode(t *testing.T) {
	tc := spec(t, "controlPlane: {nodes: [{}, {name: sibling, address: 192.0.2.12}]}")
	tc.Spec.ControlPlane.Nodes[0].Patches = inline("cluster: {controlPlane: {endpoint: https://192.0.2.11:6443}}")
	r := renderer(t, tc)
	for _, tt := range []struct{ name, host string }{{"cp", "192.0.2.11"}, {"sibling", "192.0.2.10"}} {
		cfg, err := r.Node(tt.name, render.Versions{})
		check(t, err)
		contains(t, cfg, "endpoint: https://"+tt.host)
	}
}

func TestVIPFromAPatchIsNeverATalosEndpoint(t *testing.T) {
	for form, patch := range map[string]string{
		"link":     "machine: {network: {interfaces: [{interface: eth0, vip: {ip: 192.0.2.9}}]}}",
		"VLAN":     "machine: {network: {interfaces: [{interface: eth0, vlans: [{vlanId: 7, vip: {ip: 192.0.2.9}}]}]}}",
		"document": "{apiVersion: v1alpha1, kind: Layer2VIPConfig, name: 192.0.2.9, link: eth0}",
	} {
		for field, override := range map[string]string{
			"spec.talosEndpoints[0]":           "talosEndpoints: [192.0.2.9]",
			"spec.workers[0].nodes[0].address": "workers: [{nodes: [{address: 192.0.2.9}]}]",
		} {
			tc := spec(t, override)
			tc.Spec.ControlPlane.Patches = inline(patch)
			want := "error: " + field + ": 192.0.2.9 is the VIP set by spec.controlPlane.patches[0]"
			if _, got := render.Check(resolve(t, tc), nil); len(got) != 1 || !strings.HasPrefix(got[0].String(), want) {
				t.Errorf("%s: got %v, want %s", form, got, want)
			}
		}
	}
}

func TestJSONPatchWorksOnSeveralDocuments(t *testing.T) {
	tc := spec(t)
	tc.Spec.Patches = inline(testdata(t, "patches/all.yaml"))
	tc.Spec.ControlPlane.Patches = inline(`[
  {"op": "remove", "path": "/cluster/apiServer/admissionControl"},
  {"op": "replace", "path": "/machine/time/servers", "value": ["other.example.com"]},
  {"op": "replace", "path": "/cluster/proxy", "value": {"mode": "ipvs"}}]`)
	cfg := node(t, tc, "cp")

	if len(parse(t, cfg).Cluster().APIServer().AdmissionControl()) > 0 {
		t.Error("admission control is still there")
	}
	contains(t, cfg, "servers: - other.example.com sysctls:")
	contains(t, cfg, "kube-proxy:v1.34.3 mode: ipvs")
	contains(t, cfg, "hostname: cp --- apiVersion: v1alpha1 kind: KmsgLogConfig")
	validateStrictly(t, cfg, "metal")
}

func TestLaterPatchCanMendAnEarlierOne(t *testing.T) {
	tc := spec(t)
	tc.Spec.Patches = inline("machine: {install: {extraKernelArgs: [quiet]}}", "machine: {install: {grubUseUKICmdline: false}}")
	if _, problems := render.Check(resolve(t, tc), nil); problems != nil {
		t.Error(problems)
	}
}

func TestMessagesQuoteNoSecret(t *testing.T) {
	const marker = "S3CR3T-marker"
	bundle := testSecrets(t)
	for name, patch := range map[string]string{
		"under an unknown key":  "machine: {registries: {config: {r: {auth: {pasword: " + marker + "}}}}}",
		"of the wrong type":     "machine: {registries: {config: {r: {auth: " + marker + "}}}}",
		"in an invalid value":   "{apiVersion: v1alpha1, kind: ExtensionServiceConfig, name: x, environment: {a: " + marker + "}}",
		"in a guarded field":    "machine: {token: " + marker + "}",
		"in a URL":              "{apiVersion: v1alpha1, kind: SideroLinkConfig, apiUrl: 'https://bad host/?jointoken=" + marker + "'}",
		"in an operation":       "[{op: add, path: /machine/password, value: " + marker + "}]",
		"moved to a bad type":   "[{op: copy, from: /machine/token, path: /debug}]",
		"moved to a bad value":  "[{op: add, path: /machine/network/interfaces, value: [{interface: eth0}]}, {op: copy, from: /machine/token, path: /machine/network/interfaces/0/cidr}]",
		"moved to a bad field":  "[{op: copy, from: /machine/ca, path: /machine/nope}]",
		"compared with a guess": "[{op: test, path: /machine/token, value: guess}]",
	} {
		t.Run(name, func(t *testing.T) {
			tc := spec(t)
			tc.Spec.Patches = inline(patch)
			_, problems := render.Check(resolve(t, tc), bundle)
			if !problems.HasErrors() {
				t.Fatal("the patch was accepted")
			}
			for _, secret := range append(bundle.Values(), marker) {
				if strings.Contains(problems.Error(), secret[:6]) {
					t.Fatalf("a secret shows in:\n%v", problems)
				}
			}
		})
	}
}
