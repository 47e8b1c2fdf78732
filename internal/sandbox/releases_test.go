package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const bootFile = "machine: {files: [{op: create, path: /var/motd, permissions: 0o644, content: hello}]}"

func onTalos(t *testing.T, version string, hosts int) *rig {
	t.Helper()
	return newRig(t, sandboxtest.Options{Hosts: hosts, Talos: version}).withoutKubernetes(t)
}

func inMode(mode machine.ApplyConfigurationRequest_Mode, data []byte) *machine.ApplyConfigurationRequest {
	return &machine.ApplyConfigurationRequest{Data: data, Mode: mode}
}

func readFile(t *testing.T, c *client.Client, path string) (string, error) {
	t.Helper()
	content, err := io.ReadAll(must(c.Read(bounded(t), path))(t))
	return string(content), err
}

// forOlderTalos returns a control plane's config without what Talos 1.12 added.
func (r *rig) forOlderTalos(t *testing.T, patches ...string) []byte {
	t.Helper()
	legacy, _, _ := strings.Cut(string(r.controlPlane(t, 0, patches...)), "\n---\n")
	return []byte(strings.Replace(legacy, "        grubUseUKICmdline: true\n", "", 1))
}

func TestOlderTalosRefusesNewerConfig(t *testing.T) {
	t.Parallel()
	r := onTalos(t, "v1.11.5", 1)
	const newField = "machine: {network: {kubespan: {filters: {excludeAdvertisedNetworks: [192.0.2.0/24]}}}}"
	_, err := apply(t, insecure(t, r.at(0)), auto(r.forOlderTalos(t, newField)))
	wantStatus(t, err, codes.Unknown, "unknown keys found during decoding", "excludeAdvertisedNetworks")

	l := lone{r, r.configure(t, 0, r.forOlderTalos(t))}
	_, err = apply(t, l.c, auto(r.forOlderTalos(t, newField)))
	wantStatus(t, err, codes.InvalidArgument, "unknown keys found during decoding")
	_, err = apply(t, l.c, auto(r.controlPlane(t, 0)))
	wantStatus(t, err, codes.InvalidArgument, `"HostnameConfig" "v1alpha1": not registered`)

	l.upgrade(t, installer("v1.12.6"))
	must(apply(t, l.c, inMode(modeNoReboot, r.forOlderTalos(t, newField))))(t)
	t.Run("a rollback under a newer config leaves the host without an API", func(t *testing.T) {
		ok(t, send(t, l.c, "Rollback"))
		wantClosed(t, r.at(0))
	})
}

func TestMaintenanceModeServesAReaderFromTalos113(t *testing.T) {
	t.Parallel()
	r := onTalos(t, "v1.13.0", 1)
	blank, data := insecure(t, r.at(0)), r.controlPlane(t, 0)
	wantEqual(t, must(serverCertificate(t, r.at(0)))(t).Subject.CommonName, "maintenance-service.talos.dev")
	for _, name := range []string{"Version", "Hostname", "ServiceList", "MachineStatus"} {
		ok(t, send(t, blank, name))
	}
	for _, name := range []string{"Upgrade", "Reset", "Reboot", "Bootstrap", "Read", "MetaWrite", "MachineConfig"} {
		wantStatus(t, send(t, blank, name), codes.PermissionDenied, "not authorized")
	}

	_, err := apply(t, blank, auto([]byte("nonsense: true")))
	wantStatus(t, err, codes.InvalidArgument, "missing kind")
	wantEqual(t, must(apply(t, blank, dryRun(data, modeReboot)))(t).GetMode(), modeNoReboot)
	must(apply(t, blank, inMode(modeStaged, data)))(t)
	must(apply(t, blank, auto([]byte(hostname("early")))))(t)
	wantEqual(t, machineStatus(t, blank).Stage, runtime.MachineStageMaintenance)

	must(apply(t, blank, inMode(modeNoReboot, data)))(t)
	awaitService(t, r.admin(t, r.at(0)), "kubelet", "Running", true)
}

func TestBackportedChanges(t *testing.T) {
	t.Parallel()
	for version, has := range map[string]bool{"v1.12.8": false, "v1.12.9": true, "v1.13.2": false, "v1.13.4": true} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			r := onTalos(t, version, 1)
			data := r.controlPlane(t, 0)
			c := r.configure(t, 0, data)

			t.Run("Kubernetes specs are sensitive", func(t *testing.T) {
				reader := dial(t, client.WithConfig(r.talosconfig(r.at(0), r.certificate(t, role.Reader))))
				for _, spec := range []resource.Resource{k8s.NewAPIServerConfig(), k8s.NewKubeletSpec(k8s.NamespaceName, k8s.KubeletID)} {
					must(c.COSI.Get(bounded(t), spec.Metadata()))(t)
					wantEqual(t, status.Code(errOf(reader.COSI.Get(bounded(t), spec.Metadata()))) == codes.PermissionDenied, has)
				}
			})
			t.Run("applies may not overlap", func(t *testing.T) {
				if has {
					eventually(t, func() error { return differs(refusedOverlap(t, c, data), true) })
				} else {
					wantEqual(t, refusedOverlap(t, c, data), false)
				}
			})
			t.Run("no apply follows one that reboots", func(t *testing.T) {
				r.awaitReboot(t, c, func() error {
					must(apply(t, c, inMode(modeReboot, data)))(t)
					return differs(status.Code(errOf(apply(t, c, dryRun(data, modeAuto)))) == codes.FailedPrecondition, has)
				})
			})
			t.Run("preserve skips the etcd checks", func(t *testing.T) {
				// Nothing is bootstrapped, so the checks would wait for ever.
				req := &machine.UpgradeRequest{Image: installer(version), Preserve: true}
				if has {
					must(c.MachineClient.Upgrade(bounded(t), req))(t)
				} else {
					wantHang(t, func(ctx context.Context) error { return errOf(c.MachineClient.Upgrade(ctx, req)) })
				}
			})
		})
	}
}

// refusedOverlap sends a few dry runs at once, and reports whether one was
// refused for it.
func refusedOverlap(t *testing.T, c *client.Client, data []byte) bool {
	t.Helper()
	var senders sync.WaitGroup
	errs := make([]error, 8)
	for i := range errs {
		senders.Go(func() { errs[i] = errOf(apply(t, c, dryRun(data, modeAuto))) })
	}
	senders.Wait()
	return strings.Contains(fmt.Sprint(errors.Join(errs...)), "FailedPrecondition desc = another apply configuration is already in progress")
}

func TestTalos114(t *testing.T) {
	t.Parallel()
	r := onTalos(t, "v1.14.0", 2)
	c := r.configure(t, 0, r.controlPlane(t, 0))
	worker := r.configure(t, 1, r.worker(t, 1))
	r.useTalosctl(t)

	t.Run("no apply reboots, and boot settings wait for a boot", func(t *testing.T) {
		data := r.controlPlane(t, 0, bootFile)
		wantStatus(t, errOf(apply(t, c, inMode(modeReboot, data))), codes.Unimplemented, "the REBOOT mode is not supported")
		for _, mode := range []machine.ApplyConfigurationRequest_Mode{modeAuto, modeNoReboot} {
			wantEqual(t, must(apply(t, c, inMode(mode, data)))(t).GetMode(), modeNoReboot)
		}
		wantEqual(t, configText(t, c, config.ActiveID), string(data))
		wantStatus(t, errOf(readFile(t, c, "/var/motd")), codes.NotFound)
		r.awaitReboot(t, c, func() error { return send(t, c, "Reboot") })
		wantEqual(t, must(readFile(t, c, "/var/motd"))(t), "hello")
	})
	t.Run("a worker stays one until it boots, and its Bootstrap is final", func(t *testing.T) {
		must(apply(t, worker, auto(r.controlPlane(t, 1))))(t)
		wantStatus(t, send(t, worker, "Bootstrap"), codes.Unimplemented, "only available on control plane nodes")
	})
	t.Run("the boot ID is a resource", func(t *testing.T) {
		wantEqual(t, r.talosctl(t, "get", "bootid", "boot-id", "-n", r.at(0), "-o", "jsonpath={.spec.bootID}"), bootID(t, c))
	})
	t.Run("the stock installer is gone", func(t *testing.T) {
		wantStatus(t, forceUpgrade(t, c, "ghcr.io/siderolabs/installer:v1.14.1"), codes.Unknown, "error validating installer image", "not found")
	})
	t.Run("Bootstrap needs an etcd authority", func(t *testing.T) {
		must(apply(t, c, auto(r.controlPlane(t, 0, "cluster: {etcd: {$patch: delete}}"))))(t)
		wantStatus(t, send(t, c, "Bootstrap"), codes.InvalidArgument, "etcd is not configured")
	})
	t.Run("static pods have final configs", func(t *testing.T) {
		must(get[*k8s.APIServerConfig](t, c, "final-kube-apiserver"))(t)
		must(get[*k8s.ControllerManagerConfig](t, c, "final-kube-controller-manager"))(t)
		wantEqual(t, count[*k8s.SchedulerConfig](t, c), 2)
	})
	t.Run("a control plane stays one until it boots", func(t *testing.T) {
		must(apply(t, c, auto(r.worker(t, 0))))(t)
		wantEqual(t, must(get[*config.MachineType](t, c, config.MachineTypeID))(t).MachineType().IsControlPlane(), true)
	})
}
