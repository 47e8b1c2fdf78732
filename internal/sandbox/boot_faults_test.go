package sandbox_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc/codes"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// lone is a control plane that is never bootstrapped, and so never ready.
type lone struct {
	*rig
	c *client.Client
}

func newLone(t *testing.T, faults ...[]string) lone {
	t.Helper()
	r := newRig(t, sandboxtest.Options{Hosts: 1}).withoutKubernetes(t)
	for _, fault := range faults {
		r.Fault(t, r.at(0), fault[0], fault[1:]...)
	}
	return lone{r, r.configure(t, 0, r.controlPlane(t, 0))}
}

func forceUpgrade(t *testing.T, c *client.Client, image string) error {
	t.Helper()
	return errOf(c.MachineClient.Upgrade(bounded(t), &machine.UpgradeRequest{Image: image, Force: true}))
}

func (l lone) upgrade(t *testing.T, image string) {
	t.Helper()
	l.awaitReboot(t, l.c, func() error { return forceUpgrade(t, l.c, image) })
}

func (l lone) rollBack(t *testing.T) {
	t.Helper()
	l.awaitReboot(t, l.c, func() error { return send(t, l.c, "Rollback") })
}

func awaitVersion(t *testing.T, c *client.Client, want string) {
	t.Helper()
	eventually(t, func() error {
		resp, err := c.Version(bounded(t))
		if err != nil {
			return err
		}
		return differs(resp.GetMessages()[0].GetVersion().GetTag(), want)
	})
}

// layers maps the name of each extension to its version.
func layers(t *testing.T, c *client.Client) map[string]string {
	t.Helper()
	found, list := map[string]string{}, must(safe.StateListAll[*runtime.ExtensionStatus](bounded(t), c.COSI))(t)
	for layer := range list.All() {
		found[layer.TypedSpec().Metadata.Name] = layer.TypedSpec().Metadata.Version
	}
	return found
}

func TestBootSlots(t *testing.T) {
	t.Parallel()
	l := newLone(t)

	t.Run("a fresh install has nothing to roll back to", func(t *testing.T) {
		wantStatus(t, send(t, l.c, "Rollback"), codes.Unknown, "previous UKI not found")
	})
	t.Run("there are two slots, and a rollback switches between them", func(t *testing.T) {
		l.upgrade(t, installer("v1.12.7"))
		l.upgrade(t, installer("v1.12.8"))
		l.rollBack(t)
		wantEqual(t, versionOf(t, l.c), "v1.12.7")
		l.rollBack(t)
		wantEqual(t, versionOf(t, l.c), "v1.12.8")
	})
	t.Run("until the host has been ready, any fatal error falls back", func(t *testing.T) {
		l.upgrade(t, installer("v1.9.0"))
		wantEqual(t, versionOf(t, l.c), "v1.12.7")
	})
	t.Run("a late fallback shows the new version first", func(t *testing.T) {
		l.Fault(t, l.at(0), "late-fallback")
		ok(t, forceUpgrade(t, l.c, installer("v1.12.9")))
		awaitVersion(t, l.c, "v1.12.9")
		wantEqual(t, machineStatus(t, l.c).Stage, runtime.MachineStageBooting)
		wantEqual(t, machineStatus(t, l.c).Status.Ready, false)
		awaitVersion(t, l.c, "v1.12.7")
	})
	t.Run("healing lets a stalled boot finish", func(t *testing.T) {
		l.Fault(t, l.at(0), "late-fallback")
		ok(t, forceUpgrade(t, l.c, installer("v1.12.9")))
		awaitVersion(t, l.c, "v1.12.9")
		l.Fault(t, l.at(0), "heal")
		awaitService(t, l.c, "kubelet", "Running", true)
		wantEqual(t, versionOf(t, l.c), "v1.12.9")
	})
}

func TestAColdBootHangs(t *testing.T) {
	t.Parallel()
	l := newLone(t)
	for name, coldBoot := range map[string]func(*testing.T){
		"reboot": func(t *testing.T) { ok(t, l.c.Reboot(bounded(t), client.WithPowerCycle)) },
		"upgrade": func(t *testing.T) {
			req := &machine.UpgradeRequest{Image: installer("v1.12.7"), Force: true, RebootMode: machine.UpgradeRequest_POWERCYCLE}
			must(l.c.MachineClient.Upgrade(bounded(t), req))(t)
		},
		"power cut": func(t *testing.T) { l.Fault(t, l.at(0), "power-cycle") },
	} {
		t.Run(name, func(t *testing.T) {
			l.Fault(t, l.at(0), "cold-boot-hang")
			l.awaitReboot(t, l.c, func() error { return send(t, l.c, "Reboot") })
			coldBoot(t)
			wantClosed(t, l.at(0))
			l.Fault(t, l.at(0), "heal")
			awaitService(t, l.c, "kubelet", "Running", true)
		})
	}
}

func TestRenamedLinks(t *testing.T) {
	t.Parallel()
	l := newLone(t, []string{"rename-links"})
	byName, byMAC := l.Spare(t), l.Spare(t)
	link := func(selector, address string) []byte {
		return l.controlPlane(t, 0, fmt.Sprintf("machine: {network: {interfaces: [{%s, dhcp: true, addresses: [%s/24]}]}}", selector, address))
	}
	wantAbsent[*network.LinkStatus](t, l.c, "eth0")

	must(apply(t, l.c, auto(link("deviceSelector: {hardwareAddr: '"+l.Hosts[0].MAC+"'}", byMAC))))(t)
	eventually(t, func() error { return errOf(get[*network.AddressStatus](t, l.c, "enp0s3/"+byMAC+"/24")) })

	must(apply(t, l.c, auto(link("interface: eth0", byName))))(t)
	awaitClosed(t, byMAC)
	ok(t, refuses(t, byName))

	l.Fault(t, l.at(0), "heal")
	eventually(t, func() error { return errOf(get[*network.AddressStatus](t, l.c, "eth0/"+byName+"/24")) })
}

func TestAnInstallerOfTheWrongFlavourFailsLate(t *testing.T) {
	t.Parallel()
	l := newLone(t)
	signed := strings.Replace(installer("v1.12.7"), "installer/", "installer-secureboot/", 1)
	secureBoot := func() bool {
		return must(get[*runtime.SecurityState](t, l.c, runtime.SecurityStateID))(t).TypedSpec().SecureBoot
	}

	l.upgrade(t, signed)
	ok(t, errors.Join(differs(versionOf(t, l.c), "v1.12.6"), differs(secureBoot(), false)))
	l.Fault(t, l.at(0), "secure-boot")
	l.upgrade(t, installer("v1.12.7"))
	ok(t, errors.Join(differs(versionOf(t, l.c), "v1.12.6"), differs(secureBoot(), true)))
	l.upgrade(t, signed)
	wantEqual(t, versionOf(t, l.c), "v1.12.7")
}

func TestExtensionsComeFromTheInstaller(t *testing.T) {
	t.Parallel()
	l := newLone(t)
	l.Fault(t, l.at(0), "extension", "siderolabs/zfs")
	withZFS := layers(t, l.c)
	wantEqual(t, withZFS, map[string]string{"zfs": "v1.0.0", "schematic": "4dd8e3a8b6203d3c14f049da8db4d3bb0d6d3e70c5e89dfcc1e709e81914f63c"})

	l.upgrade(t, strings.Replace(installer("v1.12.7"), schematic, withZFS["schematic"], 1))
	wantEqual(t, layers(t, l.c), withZFS)
	l.upgrade(t, installer("v1.12.7"))
	wantEqual(t, layers(t, l.c), map[string]string{"schematic": schematic})
	l.rollBack(t)
	wantEqual(t, layers(t, l.c), withZFS)
	l.upgrade(t, "example.invalid/installer:v1.12.7")
	wantEqual(t, layers(t, l.c), map[string]string{})
}

func TestAFailedInstallerLeavesTheOtherSlotAlone(t *testing.T) {
	t.Parallel()
	l := newLone(t, []string{"install-fails"})
	l.upgrade(t, installer("v1.12.7"))
	wantEqual(t, versionOf(t, l.c), "v1.12.6")
	wantStatus(t, send(t, l.c, "Rollback"), codes.Unknown, "previous UKI not found")

	l.upgrade(t, installer("v1.12.7"))
	wantEqual(t, versionOf(t, l.c), "v1.12.7")

	// The host has never been ready, so the failure also spends the armed fallback.
	l.Fault(t, l.at(0), "install-fails")
	l.upgrade(t, installer("v1.12.8"))
	wantEqual(t, versionOf(t, l.c), "v1.12.6")
	l.rollBack(t)
	wantEqual(t, versionOf(t, l.c), "v1.12.7")
}
