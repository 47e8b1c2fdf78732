package sim

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/secrets"
)

const (
	needsReboot  = "machine: {env: {http_proxy: 'http://proxy.example'}}"
	needsRestart = "machine: {kubelet: {extraArgs: {v: '2'}}}"
	needsNothing = "machine: {sysctls: {vm.max_map_count: '262144'}}"
)

// link gives a node's link some settings, with a static address if one is given.
func (r *rig) link(name string, byName bool, address string) {
	link := v1alpha1.Interface{Addressing: v1alpha1.Addressing{MTU: 1400, DHCP: new(address == "")}}
	if address != "" {
		link.Addresses = []string{address + "/24"}
	}
	if byName {
		link.Name = "eth0"
	} else {
		link.MAC = r.sandbox.Hosts[slices.IndexFunc(r.sandbox.Hosts, func(h sandboxtest.Host) bool { return h.Address == r.hosts[name] })].MAC
	}
	r.node(name).Network = &v1alpha1.Network{Interfaces: []v1alpha1.Interface{link}}
}

func TestARebootIsPendingUntilADrainedOne(t *testing.T) {
	t.Parallel()
	// The first cannot show a staged config, and the last never says that one is needed.
	for talos, kubernetes := range map[string]string{"v1.9.6": "v1.32.4", "v1.12.6": "", "v1.13.9": "", "v1.14.0": ""} {
		t.Run(talos, func(t *testing.T) {
			formed(t, shape{controlPlanes: 1, workers: 2, talos: talos, kubernetes: kubernetes}, func(r *rig) {
				r.deploy("db", "w-0", 1, 1)
				r.spec.Rollout = &v1alpha1.Rollout{DrainTimeout: "1m"}
				r.spec.Workers[0].Patches = []v1alpha1.Patch{{Inline: needsReboot}}
				r.blocked(plan.ReasonDrainBlocked, "default/db")
				if row, totals := r.status().Machines[1], r.plan().Totals; row.Config != "reboot-pending" || totals.Reboots != 2 {
					r.t.Errorf("status %+v, plan %+v", row, totals)
				}

				r.dropBudget()
				r.converge()
				r.expectCalls("Reboot", "w-0", "w-1")
				r.expectAsDeclared()
			})
		})
	}
}

func TestAStagedChangeThatIsUndoneDoesNotWaitForTheNextBoot(t *testing.T) {
	t.Parallel()
	for talos, kubernetes := range map[string]string{"v1.9.6": "v1.32.4", "v1.12.6": ""} {
		formed(t, shape{controlPlanes: 1, workers: 1, talos: talos, kubernetes: kubernetes}, func(r *rig) {
			r.spec.Workers[0].Patches = []v1alpha1.Patch{{Inline: needsReboot}}
			r.killAt("after cordon")
			r.spec.Workers[0].Patches = nil
			r.converge()
			r.expectCalls("Reboot")

			r.converge("reboot w-0")
			r.expectAsDeclared()
		})
	}
}

func TestANodeThatLemnosMayNotRebootIsStaged(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.node("w-0").Manage, r.node("w-0").Patches = v1alpha1.ManageConfig, []v1alpha1.Patch{{Inline: needsReboot}}
		r.blocked(plan.ReasonRebootPending, "staged")
		r.expectCalls("Reboot")
		r.fault("w-0", "power-cycle")
		r.settle()
		r.converge()
	})
}

func TestANetworkChangeThatCutsANodeOffUndoesItself(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		// Without DHCP or an address, the link has none.
		r.spec.Workers[0].Patches = []v1alpha1.Patch{{Inline: "machine: {network: {interfaces: [{interface: eth0, dhcp: false, mtu: 1400}]}}"}}
		before := len(r.calls("ApplyConfiguration"))
		r.blocked(plan.ReasonHeld, "cut it off")
		r.blocked(plan.ReasonHeld, "cut it off")
		if configs := r.calls("ApplyConfiguration")[before:]; !slices.Equal(configs, []string{"w-0"}) {
			r.t.Errorf("configs went to %v", configs)
		}

		r.spec.Workers[0].Patches = nil
		r.converge()
		r.settle()
		r.expectAsDeclared()
	})
}

func TestAGoodNetworkChangeIsConfirmedAndSurvivesAReboot(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.node("w-0").Address = r.sandbox.Spare(r.t)
		r.link("w-0", false, r.node("w-0").Address)
		r.link("w-1", false, "")
		r.killAt("after apply-config-try")
		r.converge()
		r.settle()
		r.converge("reboot w-0")
		r.converge("reboot w-1")
		r.expectAsDeclared()
	})
}

func TestARenamedLinkStopsANameBasedConfigAtOneNode(t *testing.T) {
	t.Parallel()
	// From contract v1.12 a link that is not listed has no DHCP, so the node is lost with its link.
	for _, c := range []struct{ contract, cause string }{
		{"v1.11", ""}, {"v1.12", ""}, {"v1.11", "without the network link eth0"}, {"v1.12", "waiting for it to come back"},
	} {
		scenario(t, small, func(r *rig) {
			byName := c.cause != ""
			r.spec.ConfigContract = c.contract
			r.link("w-0", byName, "")
			r.link("w-1", byName, "")
			r.converge()
			r.fault("w-0", "rename-links")
			r.fault("w-1", "rename-links")
			r.spec.Workers[0].TalosVersion = nextPatch
			if !byName {
				r.converge()
				return
			}
			r.blocked(plan.ReasonHeld, c.cause)
			r.expectCalls("Upgrade", "w-0")
		})
	}
}

func TestNoNodeGetsAChangeThatAnotherRejects(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 2, talos: "v1.10.9", kubernetes: "v1.33.4"}, func(r *rig) {
		before := len(r.calls("ApplyConfiguration"))
		r.patch("apiVersion: v1alpha1\nkind: ZswapConfig\nmaxPoolPercent: 10")
		r.blocked(plan.ReasonConfigTooNew, "ZswapConfig")

		r.spec.Patches = []v1alpha1.Patch{{Inline: needsNothing}}
		r.fault("w-1", "leak-secrets", "ApplyConfiguration")
		if o := r.run(r.t.Context()); o.err == nil || !strings.Contains(o.err.Error(), r.hosts["w-1"]) || len(r.calls("ApplyConfiguration")) > before {
			r.t.Errorf("the run ended with %v, after configs to %v", o.err, r.calls("ApplyConfiguration")[before:])
		}

		// With an upgrade in the same edit, the setting follows it.
		r.patch("apiVersion: v1alpha1\nkind: ZswapConfig\nmaxPoolPercent: 10")
		r.spec.TalosVersion = "v1.11.6"
		r.converge()
		r.expectAsDeclared()
	})
}

func TestAWorkerIsRenamedByConsent(t *testing.T) {
	t.Parallel()
	formed(t, small, func(r *rig) {
		r.node("w-0").Name = "w-9"
		r.blocked(plan.ReasonRename, "joined as w-0")
		r.killAt("after apply-config-live", "allow rename=w-9")
		r.converge()
		r.expectAsDeclared()
		if _, left := r.nodes()["w-0"]; left {
			r.t.Error("the old Node is still there")
		}
		r.expectCalls("Reset")
	})
}

func TestTheKeyThatEncryptsSecretsOutlastsEveryEdit(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, talos: "v1.11.6", kubernetes: "v1.33.4"}, func(r *rig) {
		r.storeSecret("kept")
		r.spec.TalosVersion = "v1.12.6"
		r.converge()
		r.spec.ConfigContract = "v1.12"
		r.converge()

		ours := r.secrets
		text, err := ours.Marshal()
		r.check(err)
		r.secrets, err = secrets.Parse(regexp.MustCompile(`(secretboxencryptionsecret: ).*`).ReplaceAll(text, []byte("${1}"+strings.Repeat("A", 43)+"=")))
		r.check(err)
		r.blocked(plan.ReasonOtherSecrets, "secretboxEncryptionSecret", "allow overwrite-drift")

		r.secrets = ours
		r.expectSecret("kept", true)
	})
}
