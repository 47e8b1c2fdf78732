package machineconfig_test

import (
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

const installed = `version: v1alpha1
machine:
  type: controlplane
  install: {disk: /dev/sda, image: "ghcr.io/siderolabs/installer:v1.12.6"}
  kubelet: {image: "kubelet:v1.34.3"}
  time: {bootTimeout: 2m0s}
  network:
    interfaces:
      - {interface: eth0, addresses: [192.0.2.11/24], vip: {ip: 192.0.2.10}}
---
apiVersion: v1alpha1
kind: SysctlConfig
params: {a: "1"}
`

func installedWith(t *testing.T, old, replacement string) *machineconfig.Config {
	t.Helper()
	c, err := machineconfig.Parse([]byte(strings.Replace(installed, old, replacement, 1)))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestEquivalent(t *testing.T) {
	for _, c := range []struct {
		name, old, replacement string
		want                   bool
	}{
		{"a stale installer", "v1.12.6", "v1.9.0", true},
		{"no installer", `, image: "ghcr.io/siderolabs/installer:v1.12.6"`, "", true},
		{"a field that Talos drops", "interface: eth0", "interface: eth0, mtu: 0", true},
		{"another spelling", "2m0s", "120s", true},
		{"another duration", "2m0s", "121s", false},
		{"a false that Talos keeps", "interface: eth0", "interface: eth0, dhcp: false", false},
		{"another disk", "sda", "sdb", false},
		{"another kubelet", "v1.34.3", "v1.34.2", false},
		{"a change in a newer document", `"1"`, `"2"`, false},
	} {
		a, b := installedWith(t, "", ""), installedWith(t, c.old, c.replacement)
		if machineconfig.Equivalent(a, b) != c.want || machineconfig.Equivalent(b, a) != c.want {
			t.Errorf("%s: equivalent is not %t", c.name, c.want)
		}
	}
}

func TestTheImageOfADisabledProxyDoesNotCount(t *testing.T) {
	for disabled, want := range map[string]bool{"true": true, "false": false} {
		a := installedWith(t, "machine:", "cluster: {proxy: {disabled: "+disabled+"}}\nmachine:")
		b := installedWith(t, "machine:", "cluster: {proxy: {disabled: "+disabled+", image: proxy:v1.34.3}}\nmachine:")
		if machineconfig.Equivalent(a, b) != want {
			t.Errorf("with disabled: %s, equivalent is not %t", disabled, want)
		}
	}
}

func TestTextThatBeginsWithASpaceIsRead(t *testing.T) {
	c := installedWith(t, "  time:", "  files: [{path: /var/a, op: create, content: \" a\\nb\\n\"}]\n  time:")
	if c.Hash() == installedWith(t, "", "").Hash() {
		t.Error("the file does not count")
	}
}

func TestAsInitChangesOnlyTheType(t *testing.T) {
	if got, want := installedWith(t, "", "").AsInit(), installedWith(t, "controlplane", "init"); got.Hash() != want.Hash() {
		t.Errorf("it differs in %v", machineconfig.Diff(want, got))
	}
	if installedWith(t, "controlplane", "worker").AsInit().IsInit() {
		t.Error("a worker became a control plane")
	}
}

func TestAddresses(t *testing.T) {
	c := installedWith(t, "kind: SysctlConfig", "kind: LinkConfig\nname: eth1\naddresses: [{address: 2001:db8::1/64}]\n---\nkind: Layer2VIPConfig\nname: 192.0.2.9")
	if got, want := fmt.Sprint(c.StaticAddresses(), c.VIPs()), "[192.0.2.11 2001:db8::1] [192.0.2.10 192.0.2.9]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
