package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/block"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc/codes"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func uuidOf(t *testing.T, c *client.Client) (string, error) {
	t.Helper()
	info, err := get[*hardware.SystemInformation](t, c, hardware.SystemInformationID)
	if err != nil {
		return "", err
	}
	return info.TypedSpec().UUID, nil
}

func versionOf(t *testing.T, c *client.Client) string {
	t.Helper()
	return must(get[*runtime.Version](t, c, "version"))(t).TypedSpec().Version
}

func systemDisk(t *testing.T, c *client.Client) string {
	t.Helper()
	return must(get[*block.SystemDisk](t, c, block.SystemDiskID))(t).TypedSpec().DevPath
}

// awaitReboot runs act, and returns once the machine is back from the reboot it causes.
func (r *rig) awaitReboot(t *testing.T, c *client.Client, act func() error) {
	t.Helper()
	before := bootID(t, c)
	ok(t, act())
	awaitClosed(t, r.at(0))
	awaitService(t, c, "kubelet", "Running", true)
	wantEqual(t, bootID(t, c) != before, true)
}

func TestLifeOfAMetalHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 1, Talos: "v1.12.2"})
	blank, c := insecure(t, r.at(0)), r.admin(t, r.at(0))
	image := "machine: {install: {image: '" + installer("v1.12.5") + "'}}"
	upgrade := func(version string) func() error {
		return func() error {
			return errOf(c.MachineClient.Upgrade(bounded(t), &machine.UpgradeRequest{Image: installer(version), Force: true}))
		}
	}

	t.Run("it starts from a boot medium with one blank disk", func(t *testing.T) {
		wantEqual(t, versionOf(t, blank), "v1.12.2")
		wantEqual(t, must(uuidOf(t, blank))(t), r.Hosts[0].UUID)
		wantEqual(t, must(get[*hardware.Processor](t, blank, "CPU-0"))(t).TypedSpec().CoreCount, 4)
		wantEqual(t, must(get[*hardware.MemoryModule](t, blank, "DIMM-0"))(t).TypedSpec().Size, 4096)
		wantEqual(t, count[*hardware.MemoryModule](t, blank), 2)
		wantEqual(t, count[*block.DiscoveredVolume](t, blank), 1)
		wantAbsent[*block.SystemDisk](t, blank, block.SystemDiskID)
	})
	t.Run("a selector must match a disk, but a path is not checked", func(t *testing.T) {
		_, err := apply(t, blank, auto(r.controlPlane(t, 0, "machine: {install: {diskSelector: {model: Nope}}}")))
		wantStatus(t, err, codes.InvalidArgument, "runtime configuration validation failed", "no disks matched the expression")
		must(apply(t, blank, auto(r.controlPlane(t, 0, "machine: {install: {disk: /dev/nope}}"))))(t)
		awaitClosed(t, r.at(0))
		awaitStage(t, blank, runtime.MachineStageMaintenance)
	})
	t.Run("a loose selector installs over the data disk", func(t *testing.T) {
		r.Fault(t, r.at(0), "add-disk", "data")
		wantEqual(t, must(get[*block.DiscoveredVolume](t, blank, "sdb1"))(t).TypedSpec().Name, "ext4")
		serial := must(get[*block.Disk](t, blank, "sdb"))(t).TypedSpec().Serial
		r.Fault(t, r.at(0), "swap-disks")
		r.Fault(t, r.at(0), "power-cycle")

		r.configure(t, 0, r.controlPlane(t, 0, image, "machine: {install: {diskSelector: {type: ssd}}}"))
		wantEqual(t, systemDisk(t, c), "/dev/sda")
		wantEqual(t, must(get[*block.Disk](t, c, "sda"))(t).TypedSpec().Serial, serial)
		wantEqual(t, must(get[*block.DiscoveredVolume](t, c, "sda1"))(t).TypedSpec().PartitionLabel, "EFI")
	})
	t.Run("the installer image sets version and schematic", func(t *testing.T) {
		wantEqual(t, versionOf(t, c), "v1.12.5")
		wantEqual(t, must(get[*runtime.ExtensionStatus](t, c, "0"))(t).TypedSpec().Metadata.Version, schematic)
	})
	t.Run("a staged config takes effect at boot, but a new install disk never does", func(t *testing.T) {
		data := r.controlPlane(t, 0, needsReboot, "machine: {install: {disk: /dev/sdb}}")
		must(apply(t, c, &machine.ApplyConfigurationRequest{Data: data, Mode: modeStaged}))(t)
		r.awaitReboot(t, c, func() error { return send(t, c, "Reboot") })
		wantEqual(t, configText(t, c, config.ActiveID), string(data))
		wantEqual(t, systemDisk(t, c), "/dev/sda")
	})
	t.Run("an upgrade can come back on the old version", func(t *testing.T) {
		r.awaitReboot(t, c, upgrade("v1.9.0"))
		wantEqual(t, versionOf(t, c), "v1.12.5")
		r.Fault(t, r.at(0), "upgrade-fallback")
		r.awaitReboot(t, c, upgrade("v1.12.6"))
		wantEqual(t, versionOf(t, c), "v1.12.5")
	})
	t.Run("a rollback undoes an upgrade", func(t *testing.T) {
		r.awaitReboot(t, c, upgrade("v1.12.6"))
		wantEqual(t, versionOf(t, c), "v1.12.6")
		r.awaitReboot(t, c, func() error { return send(t, c, "Rollback") })
		wantEqual(t, versionOf(t, c), "v1.12.5")
	})
	t.Run("a staged upgrade cannot interrupt a boot, but installs at the next", func(t *testing.T) {
		must(c.MachineClient.Upgrade(bounded(t), &machine.UpgradeRequest{Image: installer("v1.12.4"), Stage: true, Force: true}))(t)
		events := make(chan client.EventResult, 1)
		ok(t, c.EventsWatchV2(bounded(t), events, client.WithTailEvents(1)))
		wantText(t, fmt.Sprint((<-events).Event.Payload), "stageUpgrade", "LOCKED")
		r.awaitReboot(t, c, func() error { return send(t, c, "Reboot") })
		wantEqual(t, versionOf(t, c), "v1.12.4")
	})
	t.Run("a new UUID changes nothing else", func(t *testing.T) {
		identity := must(get[*cluster.Identity](t, c, "local"))(t).TypedSpec().NodeID
		r.Fault(t, r.at(0), "change-uuid")
		awaitService(t, c, "kubelet", "Running", true)
		wantEqual(t, must(uuidOf(t, c))(t) != r.Hosts[0].UUID, true)
		wantEqual(t, must(get[*cluster.Identity](t, c, "local"))(t).TypedSpec().NodeID, identity)
	})
	t.Run("after a wipe of STATE the next config installs nothing", func(t *testing.T) {
		ok(t, c.ResetGeneric(bounded(t), wipe("STATE", "EPHEMERAL")))
		awaitStage(t, blank, runtime.MachineStageMaintenance)
		r.configure(t, 0, r.controlPlane(t, 0, "machine: {install: {image: '"+installer("v1.12.6")+"'}}"))
		wantEqual(t, versionOf(t, c), "v1.12.4")
	})
	t.Run("a shutdown lasts until the power is back", func(t *testing.T) {
		ok(t, send(t, c, "Shutdown"))
		wantClosed(t, r.at(0))
		r.Fault(t, r.at(0), "power-on")
		awaitService(t, c, "kubelet", "Running", true)
	})
	t.Run("an unscoped reset leaves nothing to boot", func(t *testing.T) {
		ok(t, c.ResetGeneric(bounded(t), wipe()))
		wantClosed(t, r.at(0))
	})
}

func TestAHostMovesWithoutAReply(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 1})
	final := r.Spare(t)
	data := r.controlPlane(t, 0, fmt.Sprintf("{apiVersion: v1alpha1, kind: VLANConfig, name: eth0.7, parent: eth0, vlanID: 7, addresses: [{address: %s/24}]}", final))
	r.Fault(t, r.at(0), "lose-reply", "ApplyConfiguration")
	r.Fault(t, r.at(0), "stranger")

	first, answered := insecure(t, r.at(0)), make(chan error, 1)
	go func() { answered <- errOf(first.ApplyConfiguration(t.Context(), auto(data))) }()
	moved := r.admin(t, final)
	awaitService(t, moved, "kubelet", "Running", true)
	wantEqual(t, must(uuidOf(t, moved))(t), r.Hosts[0].UUID)
	wantEqual(t, len(answered), 0)

	stranger := insecure(t, r.at(0))
	awaitStage(t, stranger, runtime.MachineStageMaintenance)
	wantEqual(t, must(uuidOf(t, stranger))(t) != r.Hosts[0].UUID, true)
}

func TestARunningMemberMoves(t *testing.T) { inBothTiers(t, testARunningMemberMoves) }

func testARunningMemberMoves(t *testing.T, light bool) {
	r := newRig(t, sandboxtest.Options{Hosts: 1, Light: light}).withoutKubernetes(t)
	c, final := r.configure(t, 0, r.controlPlane(t, 0)), r.Spare(t)
	bootstrap(t, c)

	must(apply(t, c, auto(r.controlPlane(t, 0, "machine: {network: {interfaces: [{interface: eth0, addresses: ["+final+"/24]}]}}"))))(t)
	awaitClosed(t, r.at(0))
	moved := r.admin(t, final)
	eventually(t, func() error {
		all, err := members(bounded(t), moved, true)
		if err != nil {
			return err
		}
		return differs(all[0].GetPeerUrls(), []string{"https://" + net.JoinHostPort(final, "2380")})
	})
}

func TestFaultsOfOneCall(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 1, Containers: true}).withoutKubernetes(t)
	base := r.controlPlane(t, 0)
	c := r.configure(t, 0, base)
	labeled := r.controlPlane(t, 0, label)
	relabel := func(ctx context.Context) error { return errOf(c.ApplyConfiguration(ctx, auto(labeled))) }

	t.Run("these have no effect", func(t *testing.T) {
		for _, fault := range []string{"fail", "hang", "leak-secrets"} {
			r.Fault(t, r.at(0), fault, "ApplyConfiguration")
		}
		wantStatus(t, relabel(bounded(t)), codes.Unavailable)
		wantHang(t, relabel)
		wantStatus(t, relabel(bounded(t)), codes.InvalidArgument, sandboxtest.LeakMarker, r.secrets.TrustdInfo.Token)
		wantEqual(t, configText(t, c, config.ActiveID), string(base))
	})
	t.Run("a lost reply has its effect", func(t *testing.T) {
		r.Fault(t, r.at(0), "lose-reply", "ApplyConfiguration")
		wantHang(t, relabel)
		eventually(t, func() error { return differs(configText(t, c, config.ActiveID), string(labeled)) })
	})
	t.Run("a host that vanishes has still bootstrapped", func(t *testing.T) {
		r.Fault(t, r.at(0), "vanish", "Bootstrap")
		wantHangs(t, c, "Bootstrap", "Version")
		r.Fault(t, r.at(0), "heal")
		awaitRoster(t, c, map[string]bool{"node-0": true})
	})
	t.Run("the report tells writes from reads and dry runs", func(t *testing.T) {
		must(apply(t, c, dryRun(base, modeAuto)))(t)
		writes := map[string]int{}
		for _, call := range r.Report(t).Writes() {
			writes[call.Host+" "+call.Method]++
		}
		wantEqual(t, writes, map[string]int{r.at(0) + " ApplyConfiguration": 5, r.at(0) + " Bootstrap": 1})
	})
}

func TestSandboxesRunSideBySide(t *testing.T) {
	t.Parallel()
	options := sandboxtest.Options{Hosts: 1, Containers: true}
	a, b := newRig(t, options).withoutKubernetes(t), newRig(t, options).withoutKubernetes(t)
	wantEqual(t, a.Subnet.Overlaps(b.Subnet), false)

	// Even with the same secrets and discovery on, neither learns of the other.
	for _, r := range []*rig{a, b} {
		c := r.configure(t, 0, r.controlPlane(t, 0))
		bootstrap(t, c)
		ok(t, errors.Join(differs(count[*cluster.Member](t, c), 1), differs(r.rules(t), nil), differs(len(r.Report(t).Writes()), 2)))
	}
}
