package providers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/configpatcher"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/generate"
	machinetype "github.com/siderolabs/talos/pkg/machinery/config/machine"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
)

var withoutComments = encoder.WithComments(encoder.CommentsDisabled)

// machineConfig returns a Machine's bootstrap data, and saves the Secrets that go with it.
func machineConfig(ctx context.Context, store clusterSecrets, machine *clusterv1.Machine, spec ConfigSpec) ([]byte, error) {
	if spec.GenerateType == "none" {
		base, err := supplied(ctx, store, spec.Data)
		if err != nil {
			return nil, err
		}
		return patch(base, spec)
	}
	contract := config.TalosVersionCurrent
	if spec.TalosVersion != "" {
		var err error
		if contract, err = config.ParseContractFromVersion(spec.TalosVersion); err != nil {
			return nil, fmt.Errorf("read talosVersion: %w", err)
		}
	}
	base, err := generated(ctx, store, machine, spec.GenerateType, contract)
	if err != nil {
		return nil, err
	}

	switch hostname := hostnameFrom(spec.Hostname.Source, machine); {
	case hostname == "":
	case spec.TalosVersion != "" && contract.Greater(config.TalosVersion1_11):
		// It comes last, so it wins over a hostname in the user's patches.
		document := fmt.Sprintf("{apiVersion: v1alpha1, kind: HostnameConfig, auto: 'off', hostname: %q}", hostname)
		spec.StrategicPatches = append(slices.Clip(spec.StrategicPatches), document)
	default:
		// Without talosVersion the base has a HostnameConfig too, and Talos refuses the pair.
		legacy := base.RawV1Alpha1().MachineConfig
		legacy.MachineNetwork = cmp.Or(legacy.MachineNetwork, &v1alpha1.NetworkConfig{})
		legacy.MachineNetwork.NetworkHostname = hostname //nolint:staticcheck // upstream writes this field
	}
	return patch(base, spec)
}

func hostnameFrom(source string, machine *clusterv1.Machine) string {
	switch source {
	case "MachineName":
		return machine.Name
	case "InfrastructureName":
		return machine.Spec.InfrastructureRef.Name
	default:
		return ""
	}
}

func supplied(ctx context.Context, store clusterSecrets, data string) (config.Provider, error) {
	if data == "" {
		return nil, errors.New("generateType none needs data")
	}
	base, err := configloader.NewFromBytes([]byte(data))
	if err != nil {
		return nil, fmt.Errorf("read data: %w", err)
	}
	if ca := base.Cluster().IssuingCA(); ca != nil && len(ca.Crt) > 0 && len(ca.Key) > 0 {
		return base, store.keepCA(ctx, ca)
	}
	return base, nil
}

// generated sets no install disk and no installer image, as upstream sets none.
func generated(ctx context.Context, store clusterSecrets, machine *clusterv1.Machine, generateType string, contract *config.VersionContract) (config.Provider, error) {
	kind, err := machinetype.ParseType(generateType)
	if err != nil || kind == machinetype.TypeUnknown {
		return nil, fmt.Errorf("unknown generateType %q", generateType)
	}
	bundle, err := store.ensureBundle(ctx, contract)
	if err != nil {
		return nil, err
	}
	endpoint, network := store.cluster.Spec.ControlPlaneEndpoint, store.cluster.Spec.ClusterNetwork
	input, err := generate.NewInput(store.cluster.Name, "https://"+net.JoinHostPort(endpoint.Host, strconv.Itoa(int(endpoint.Port))),
		cmp.Or(strings.TrimPrefix(machine.Spec.Version, "v"), constants.DefaultKubernetesVersion),
		generate.WithDNSDomain(cmp.Or(network.ServiceDomain, constants.DefaultDNSDomain)),
		generate.WithVersionContract(contract), generate.WithSecretsBundle(bundle))
	if err != nil {
		return nil, err
	}
	base, err := input.Config(kind)
	if err != nil {
		return nil, err
	}
	subnets := base.RawV1Alpha1().ClusterConfig.ClusterNetwork
	if blocks := network.Pods.CIDRBlocks; len(blocks) > 0 {
		subnets.PodSubnet = blocks
	}
	if blocks := network.Services.CIDRBlocks; len(blocks) > 0 {
		subnets.ServiceSubnet = blocks
	}
	return base, store.keepCA(ctx, bundle.Certs.K8s)
}

// patch applies configPatches and then strategicPatches. It does not validate the result.
func patch(base config.Provider, spec ConfigSpec) ([]byte, error) {
	texts := spec.StrategicPatches
	if len(spec.ConfigPatches) > 0 {
		operations, err := json.Marshal(spec.ConfigPatches)
		if err != nil {
			return nil, err
		}
		texts = append([]string{string(operations)}, texts...)
	}
	data, err := base.EncodeBytes(withoutComments)
	if err != nil {
		return nil, err
	}
	patches := make([]configpatcher.Patch, len(texts))
	for i, text := range texts {
		if patches[i], err = configpatcher.LoadPatch([]byte(text)); err != nil {
			return nil, fmt.Errorf("load a patch: %w", err)
		}
	}
	out, err := configpatcher.Apply(configpatcher.WithBytes(data), patches)
	if err != nil {
		return nil, fmt.Errorf("apply the patches: %w", err)
	}
	patched, err := out.Config()
	if err != nil {
		return nil, fmt.Errorf("read the patched config: %w", err)
	}
	return patched.EncodeBytes(withoutComments)
}
