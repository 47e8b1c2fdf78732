package vitistack_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/compiler/vitistack"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

const source = `apiVersion: vitistack.io/v1alpha1
kind: KubernetesCluster
metadata: {name: prod}
spec:
  talosVersion: v1.6.7
  kubernetesVersion: v1.29.3
  clusterEndpoint: 192.0.2.10
  controlPlane: {replicas: 3}
  talosConfig:
    install: {disk: /dev/sda}
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func importText(t *testing.T, text string) (*scaffold.Draft, diag.List, error) {
	o := vitistack.Options{Dir: t.TempDir()}
	o.File = filepath.Join(o.Dir, "source.yaml")
	check(t, os.WriteFile(o.File, []byte(text), 0o600))
	return vitistack.Import(o, time.Now())
}

func TestAWholeSetOfKeysMovesUnchanged(t *testing.T) {
	want, err := secrets.Generate(time.Now(), version.MustParse("1.6.0"))
	check(t, err)
	b, encode := want.Machinery(), base64.StdEncoding.EncodeToString
	c := b.Certs
	draft, warnings, err := importText(t, source+fmt.Sprintf(`    machine: {token: %q, ca: {crt: %q, key: %q}}
    cluster: {id: %q, secret: %q, token: %q, aescbcEncryptionSecret: %q, serviceAccount: {key: %q},
      ca: {crt: %q, key: %q}, aggregatorCA: {crt: %q, key: %q}, etcd: {ca: {crt: %q, key: %q}}}
`, b.TrustdInfo.Token, c.OS.Crt, c.OS.Key,
		b.Cluster.ID, b.Cluster.Secret, b.Secrets.BootstrapToken, b.Secrets.SecretboxEncryptionSecret, encode(c.K8sServiceAccount.Key),
		encode(c.K8s.Crt), encode(c.K8s.Key), encode(c.K8sAggregator.Crt), encode(c.K8sAggregator.Key), encode(c.Etcd.Crt), encode(c.Etcd.Key)))
	check(t, err)

	wantText, err := want.Marshal()
	check(t, err)
	gotText, err := draft.Secrets.Marshal()
	check(t, err)
	if !bytes.Equal(gotText, bytes.Replace(wantText, []byte("secretboxenc"), []byte("aescbcenc"), 1)) {
		t.Error("the secrets differ")
	}
	if s := draft.Cluster.Spec; warnings != nil || s.Patches != nil || s.ControlPlane.Patches != nil || draft.Files != nil {
		t.Errorf("something stayed behind: %v", warnings)
	}
}

func TestFaultsAreNamedInTheSource(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(source, old, replacement, 1) }
	for want, text := range map[string]string{
		":1: error: apiVersion: not vitistack.io/v1alpha1":                edit("v1alpha1", "v2"),
		":5: error: spec.talosVersion: \"1.10\" has no patch number":      edit("v1.6.7", "1.10"),
		":8: error: spec.controlPlane.replicas: expected a whole number":  edit("3}", "three}"),
		":8: error: spec.controlPlane.replicas: required":                 edit("replicas: 3", ""),
		":8: error: spec.controlPlane: expected a mapping":                edit("{replicas: 3}", "3"),
		":11: error: spec.talosConfig.install: set twice":                 source + "    install: {}\n",
		":11: error: spec.podSubnets: expected a list":                    source + "  podSubnets: 10.0.0.0/16\n",
		":11: error: spec.podSubnets[0]: \"10.0.0.0\" is not":             source + "  podSubnets: [10.0.0.0]\n",
		":11: error: spec.workers: expected a list":                       source + "  workers: {name: a}\n",
		":12: error: a second KubernetesCluster":                          source + "---\n" + source,
		":11: error: spec.talosConfig.machine.kubelet.registerWithFQDN: ": source + "    machine: {kubelet: {registerWithFQDN: [a]}}\n",
	} {
		if _, _, err := importText(t, text); err == nil || !strings.Contains(err.Error(), "source.yaml"+want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestInstallSettingsReachTheCluster(t *testing.T) {
	draft, _, err := importText(t, strings.Replace(source, "{disk: /dev/sda}", "{diskSelector: {type: nvme}, wipe: true}", 1)+
		"    machine: {install: {image: factory.example.com/metal-installer-secureboot/"+strings.Repeat("a", 64)+":v1.6.7}}\n")
	check(t, err)
	p, err := draft.Load()
	check(t, err)
	n := p.Cluster.Samples[0]
	if got := n.Image.Repository(); got != "factory.example.com/metal-installer-secureboot/"+strings.Repeat("a", 64) {
		t.Errorf("the installer is %s", got)
	}
	if got := n.Patches[0].Text; n.Settings.Disk != "" || got != "machine:\n  install:\n    diskSelector:\n      type: nvme\n    wipe: true\n" {
		t.Errorf("the disk is %q, and the patch:\n%s", n.Settings.Disk, got)
	}
}

func TestWhatTheBaseHasIsNotRepeated(t *testing.T) {
	draft, _, err := importText(t, strings.Replace(source, "192.0.2.10", "https://192.0.2.10:6443", 1)+`    cluster:
      apiServer:
        certSANs: [192.0.2.10, api.example]
        admissionControl:
          - {name: PodSecurity, configuration: {exemptions: {namespaces: [kube-system, storage]}}}
`)
	check(t, err)
	p, err := draft.Load()
	check(t, err)
	if len(p.Warnings) > 0 || len(draft.Cluster.Spec.APIServerCertSANs) != 1 {
		t.Errorf("the names are %v, and the warnings: %v", draft.Cluster.Spec.APIServerCertSANs, p.Warnings)
	}
}
