// Package settings reads a machine config the way a Talos node does: whether
// it is acceptable, whether it needs a reboot, and which addresses and name it
// gives the host. Its errors have Talos's wording, secrets included.
package settings

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/cosi-project/runtime/pkg/state"
	"github.com/hashicorp/go-multierror"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configdiff"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/types/block/blockhelpers"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

// Mode is the kind of machine that a config is validated for.
type Mode struct {
	Container, Cloud, Installed bool
}

// String returns Talos's name for the mode.
func (m Mode) String() string {
	switch {
	case m.Container:
		return "container"
	case m.Cloud:
		return "cloud"
	}
	return "metal"
}

// RequiresInstall reports whether the config must name an install disk.
func (m Mode) RequiresInstall() bool { return !m.Container && !m.Cloud && !m.Installed }

// InContainer reports whether the rules for containers apply.
func (m Mode) InContainer() bool { return m.Container }

// Load parses a config as the given release would.
func Load(data []byte, talos release.Release) (config.Provider, error) {
	cfg, err := configloader.NewFromBytes(data)
	if err != nil {
		return loadNewer(data, talos, err)
	}
	for _, document := range cfg.Documents() {
		if !talos.Knows(document.Kind()) {
			return nil, fmt.Errorf("%q %q: not registered", document.Kind(), document.APIVersion())
		}
	}
	return cfg, nil
}

// CheckLoadable asks whether another release could load cfg, which may be nil.
func CheckLoadable(cfg config.Provider, talos release.Release) error {
	if cfg == nil {
		return nil
	}
	text, err := cfg.Bytes()
	if err != nil {
		return err
	}
	if _, newer := cfg.(*newerConfig); newer {
		if _, err := Load(text, talos); err != nil {
			return err
		}
	}
	return talos.CheckConfig(text)
}

// CheckAgainstHost is the validation that needs the running node. Machinery's
// own is tied to the version it was built for.
func CheckAgainstHost(ctx context.Context, cfg config.Provider, mode Mode, talos release.Release, resources state.State) error {
	raw := cfg.RawV1Alpha1()
	if raw == nil || raw.MachineConfig == nil {
		return nil
	}
	var problems *multierror.Error
	if install := raw.MachineConfig.MachineInstall; mode.RequiresInstall() && install != nil && install.InstallDiskSelector != nil {
		_, err := InstallDisk(ctx, cfg, resources)
		problems = multierror.Append(problems, err)
	}

	checkImage := func(component, ref string) {
		v, err := release.Kubernetes(ref)
		if err != nil {
			err = fmt.Errorf("failed to parse Kubernetes version from image reference %q: %w", ref, err)
		} else {
			err = talos.CheckKubernetes(v)
		}
		if err != nil {
			problems = multierror.Append(problems, fmt.Errorf("%s image is not valid: %w", component, err))
		}
	}
	checkImage("kubelet", cfg.Machine().Kubelet().Image())
	if cluster := cfg.Cluster(); cfg.Machine().Type().IsControlPlane() {
		checkImage("kube-apiserver", cluster.APIServer().Image())
		checkImage("kube-controller-manager", cluster.ControllerManager().Image())
		checkImage("kube-scheduler", cluster.Scheduler().Image())
	}
	if err := problems.ErrorOrNil(); err != nil {
		return multierror.Append(nil, fmt.Errorf("v1alpha1.Config: %w", err))
	}
	return nil
}

// InstallDisk returns the path that the installer would write to. Of several
// disks that match a selector it takes the first, whatever is on it.
func InstallDisk(ctx context.Context, cfg config.Provider, resources state.State) (string, error) {
	selector, err := cfg.Machine().Install().DiskMatchExpression()
	if err != nil {
		return "", fmt.Errorf("install disk selector is invalid: %w", err)
	}
	if selector == nil {
		return cfg.Machine().Install().Disk(), nil
	}
	disks, err := blockhelpers.MatchDisks(ctx, resources, selector)
	if err != nil {
		return "", err
	}
	if len(disks) == 0 {
		return "", fmt.Errorf("no disks matched the expression: %s", selector)
	}
	return disks[0].TypedSpec().DevPath, nil
}

// CheckImmediate returns an error with a diff if going from active to next needs
// a reboot. An absent value and an empty one count as different.
func CheckImmediate(active, next config.Provider) error {
	before := active.RawV1Alpha1()
	after := withBootSettings(before, next.RawV1Alpha1())
	if reflect.DeepEqual(before, after) {
		return nil
	}
	diff, err := Diff(container.NewV1Alpha1(before), container.NewV1Alpha1(after))
	if err != nil {
		return err
	}
	return errors.New("this config change can't be applied in immediate mode\ndiff:\n" + diff)
}

// withBootSettings returns base with the fields that are read only at boot
// taken from next. Both configs are valid, so both have a machine section.
//
//nolint:staticcheck // Deprecated fields still need a reboot.
func withBootSettings(base, next *v1alpha1.Config) *v1alpha1.Config {
	merged, to, from := *base, *base.MachineConfig, next.MachineConfig
	merged.ConfigVersion, merged.ConfigPersist, merged.MachineConfig = next.ConfigVersion, next.ConfigPersist, &to

	to.MachineType, to.MachineToken = from.MachineType, from.MachineToken
	to.MachineFiles, to.MachineEnv, to.MachineUdev = from.MachineFiles, from.MachineEnv, from.MachineUdev
	to.MachineDisks, to.MachineSystemDiskEncryption = from.MachineDisks, from.MachineSystemDiskEncryption
	to.MachineBaseRuntimeSpecOverrides = from.MachineBaseRuntimeSpecOverrides

	if to.MachineFeatures == nil || from.MachineFeatures == nil {
		to.MachineFeatures = from.MachineFeatures
		return &merged
	}
	features, wanted := *to.MachineFeatures, from.MachineFeatures
	features.RBAC, features.StableHostname = wanted.RBAC, wanted.StableHostname
	features.ApidCheckExtKeyUsage, features.DiskQuotaSupport = wanted.ApidCheckExtKeyUsage, wanted.DiskQuotaSupport
	to.MachineFeatures = &features
	return &merged
}

// Diff is Talos's own, which panics on some pairs of configs. Talos answers a
// call that panics with the code Internal.
func Diff(before, after config.Encoder) (diff string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = status.Errorf(codes.Internal, "%v", cause)
		}
	}()
	return configdiff.DiffConfigs(before, after)
}
