package sandbox_test

import (
	"errors"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	label        = "machine: {nodeLabels: {rack: b}}"
	notImmediate = "this config change can't be applied in immediate mode\ndiff:\n--- a\n+++ b"
)

func dryRun(data []byte, mode machine.ApplyConfigurationRequest_Mode) *machine.ApplyConfigurationRequest {
	return &machine.ApplyConfigurationRequest{Data: data, Mode: mode, DryRun: true}
}

func try(data []byte, timeout time.Duration) *machine.ApplyConfigurationRequest {
	return &machine.ApplyConfigurationRequest{Data: data, Mode: modeTry, TryModeTimeout: durationpb.New(timeout)}
}

func TestApplyConfiguration(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 2, Containers: true})
	base, labeled, rebooting := r.controlPlane(t, 0), r.controlPlane(t, 0, label), r.controlPlane(t, 0, needsReboot)
	c, worker := r.configure(t, 0, base), r.configure(t, 1, r.worker(t, 1))
	version := func(t *testing.T) uint64 {
		t.Helper()
		return must(get[*config.MachineConfig](t, c, config.ActiveID))(t).Metadata().Version().Value()
	}

	t.Run("a comment is no change, but its bytes are kept", func(t *testing.T) {
		commented := append([]byte("# a note\n\n"), base...)
		wantText(t, must(apply(t, c, dryRun(commented, modeAuto)))(t).GetModeDetails(), "No changes.")
		must(apply(t, c, auto(commented)))(t)
		wantEqual(t, configText(t, c, config.ActiveID), string(commented))
		must(apply(t, c, auto(base)))(t)
	})
	t.Run("a dry run states the mode", func(t *testing.T) {
		for mode, sentence := range map[machine.ApplyConfigurationRequest_Mode]string{
			modeAuto: "Applied configuration without a reboot", modeNoReboot: "Applied configuration without a reboot",
			modeTry: "Applied configuration without a reboot", modeReboot: "Applied configuration with a reboot",
			modeStaged: "Staged configuration to be applied after the next reboot",
		} {
			wantEqual(t, must(apply(t, c, dryRun(base, mode)))(t).GetModeDetails(),
				"Dry run summary:\n"+sentence+" (skipped in dry-run).\nConfig diff:\n\nNo changes.")
		}
	})
	t.Run("a diff shows the secrets beside a change", func(t *testing.T) {
		wantText(t, must(apply(t, c, dryRun(labeled, modeAuto)))(t).GetModeDetails(), "+        rack: b", r.secrets.Cluster.Secret)
	})
	t.Run("the version rises even for the same bytes", func(t *testing.T) {
		for _, mode := range []machine.ApplyConfigurationRequest_Mode{modeAuto, modeNoReboot} {
			before := version(t)
			reply := must(apply(t, c, &machine.ApplyConfigurationRequest{Data: base, Mode: mode}))(t)
			wantEqual(t, reply.GetMode(), modeNoReboot)
			wantEqual(t, reply.GetModeDetails(), "Applied configuration without a reboot")
			wantEqual(t, version(t), before+1)
		}
	})
	t.Run("a change that needs a reboot is refused in the immediate modes", func(t *testing.T) {
		wantStatus(t, errOf(apply(t, c, dryRun(rebooting, modeNoReboot))), codes.InvalidArgument, notImmediate)
		wantStatus(t, errOf(apply(t, c, dryRun(rebooting, modeTry))), codes.InvalidArgument, notImmediate)
	})
	t.Run("a worker may become a control plane", func(t *testing.T) {
		wantEqual(t, must(apply(t, worker, dryRun(r.controlPlane(t, 1), modeAuto)))(t).GetMode(), modeReboot)
	})
	t.Run("a staged config is hidden from a dry run, and silently replaced", func(t *testing.T) {
		reply := must(apply(t, c, &machine.ApplyConfigurationRequest{Data: rebooting, Mode: modeStaged}))(t)
		wantEqual(t, reply.GetModeDetails(), "Staged configuration to be applied after the next reboot")
		wantEqual(t, configText(t, c, config.PersistentID), string(rebooting))
		wantEqual(t, configText(t, c, config.ActiveID), string(base))
		wantText(t, must(apply(t, c, dryRun(base, modeAuto)))(t).GetModeDetails(), "No changes.")
		must(apply(t, c, auto(base)))(t)
		wantEqual(t, configText(t, c, config.PersistentID), string(base))
	})
	t.Run("a try reverts", func(t *testing.T) {
		wantEqual(t, must(apply(t, c, try(labeled, 2*time.Second)))(t).GetModeDetails(),
			"Applied configuration without a reboot\nThe config is applied in 'try' mode and will be automatically reverted back in 2s")
		wantEqual(t, configText(t, c, config.ActiveID), string(labeled))
		wantEqual(t, configText(t, c, config.PersistentID), string(base))
		eventually(t, func() error { return differs(configText(t, c, config.ActiveID), string(base)) })
	})
	t.Run("a dry run cancels the revert", func(t *testing.T) {
		must(apply(t, c, try(labeled, 2*time.Second)))(t)
		must(apply(t, c, dryRun(base, modeAuto)))(t)
		time.Sleep(2500 * time.Millisecond)
		wantEqual(t, configText(t, c, config.ActiveID), string(labeled))
		wantEqual(t, configText(t, c, config.PersistentID), string(base))
	})
	t.Run("a bad config is an invalid argument", func(t *testing.T) {
		for data, message := range map[string]string{
			badYAML:                                 "decode error: yaml: line 1:",
			unknownKey:                              "unknown keys found during decoding:",
			string(r.controlPlane(t, 0, noHostDNS)): "1 error occurred:",
			hostname("alone"):                       "the applied machine configuration doesn't contain v1alpha1 config, did you mean to patch the machine config instead?",
			string(r.controlPlane(t, 0, "machine: {kubelet: {image: 'example.invalid/kubelet:v1.36.0'}}")): "version of Kubernetes 1.36.0 is too new",
		} {
			wantStatus(t, errOf(apply(t, c, auto([]byte(data)))), codes.InvalidArgument, message)
		}
	})
	t.Run("a kubelet image that does not exist stops the kubelet", func(t *testing.T) {
		r.Fault(t, r.at(0), "missing-image", "v1.34.99")
		must(apply(t, c, auto(r.controlPlane(t, 0, "machine: {kubelet: {image: 'example.invalid/kubelet:v1.34.99'}}"))))(t)
		wantEqual(t, awaitService(t, c, "kubelet", "Preparing", false), "Running pre state")
	})
	t.Run("a container that needs a reboot stays away until it is started", func(t *testing.T) {
		identity := must(get[*cluster.Identity](t, c, "local"))(t).TypedSpec().NodeID
		events := make(chan client.EventResult, 100)
		ok(t, c.EventsWatchV2(bounded(t), events))
		reply := must(apply(t, c, auto(rebooting)))(t)
		wantEqual(t, reply.GetMode(), modeReboot)
		wantText(t, reply.GetModeDetails(), "Applied configuration with a reboot: "+notImmediate)
		wantEqual(t, must(nextStatus(events, machine.MachineStatusEvent_REBOOTING))(t).GetReady(), true)
		wantClosed(t, r.at(0))

		r.Fault(t, r.at(0), "power-on")
		awaitService(t, c, "kubelet", "Running", true)
		wantEqual(t, configText(t, c, config.ActiveID), string(rebooting))
		wantEqual(t, version(t), 1)
		wantAbsent[*config.MachineConfig](t, c, config.PersistentID)
		wantEqual(t, must(get[*cluster.Identity](t, c, "local"))(t).TypedSpec().NodeID, identity)
	})
}

func nextStatus(events <-chan client.EventResult, stage machine.MachineStatusEvent_MachineStage) (*machine.MachineStatusEvent_MachineStatus, error) {
	for {
		select {
		case result := <-events:
			if status, ok := result.Event.Payload.(*machine.MachineStatusEvent); result.Error != nil || ok && status.GetStage() == stage {
				return status.GetStatus(), result.Error
			}
		case <-time.After(patience):
			return nil, errors.New("no event for stage " + stage.String())
		}
	}
}
