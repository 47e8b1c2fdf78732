package settings

import (
	"fmt"
	"net/url"

	"github.com/hashicorp/go-multierror"
	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/config/configloader"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/encoder"
	"github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/config/validation"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

// newerConfig is a config with parts that are too new for machinery. The host
// acts on the embedded Provider, and shows the whole text.
type newerConfig struct {
	config.Provider
	// known is the Provider before it took settings from the newer documents.
	known config.Provider
	text  []byte
	split *release.Split
}

// loadNewer loads a config that machinery has refused, if talos is a release that would not have.
func loadNewer(data []byte, talos release.Release, refusal error) (config.Provider, error) {
	split, err := talos.Split(data)
	if err != nil {
		return nil, err
	}
	if split == nil {
		return nil, refusal
	}
	seen := map[[2]string]bool{}
	for _, document := range split.Documents {
		id := [2]string{release.Scalar(document, "kind"), release.Scalar(document, "name")}
		if seen[id] {
			return nil, fmt.Errorf("duplicate document v1alpha1/%s/%s is not allowed (line %d)", id[0], id[1], document.Line)
		}
		seen[id] = true
	}

	c := &newerConfig{text: data, split: split}
	if len(split.Known) == 0 {
		c.known, err = container.New()
	} else {
		c.known, err = configloader.NewFromBytes(split.Known)
	}
	if err != nil {
		return nil, err
	}
	c.Provider = c.known
	if raw := c.known.RawV1Alpha1(); raw != nil && raw.MachineConfig != nil && raw.ClusterConfig != nil {
		if c.Provider, err = c.known.PatchV1Alpha1(func(cfg *v1alpha1.Config) error { return adopt(cfg, split.Documents) }); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// adopt copies the endpoint, the cluster's name and the images out of the
// documents that replace their v1alpha1 fields. Without them a host would refuse
// the config, or run another Kubernetes version.
func adopt(cfg *v1alpha1.Config, documents []*yaml.Node) error {
	cluster := cfg.ClusterConfig
	for _, document := range documents {
		image := release.Scalar(document, "image")
		switch release.Scalar(document, "kind") {
		case "KubeClusterConfig":
			endpoint, err := url.Parse(release.Scalar(document, "endpoint"))
			if err != nil {
				return err
			}
			cluster.ClusterName = release.Scalar(document, "clusterName")
			ensure(&cluster.ControlPlane).Endpoint = &v1alpha1.Endpoint{URL: endpoint}
		case "KubeAPIServerConfig":
			ensure(&cluster.APIServerConfig).ContainerImage = image
		case "KubeControllerManagerConfig":
			ensure(&cluster.ControllerManagerConfig).ContainerImage = image
		case "KubeSchedulerConfig":
			ensure(&cluster.SchedulerConfig).ContainerImage = image
		case "KubeletConfig":
			ensure(&cfg.MachineConfig.MachineKubelet).KubeletImage = image
		}
	}
	return nil
}

func ensure[T any](section **T) *T {
	if *section == nil {
		*section = new(T)
	}
	return *section
}

// Readonly keeps resources from cloning the config, which would lose the newer parts.
func (*newerConfig) Readonly() bool { return true }

func (c *newerConfig) Bytes() ([]byte, error) { return c.text, nil }

func (c *newerConfig) EncodeBytes(options ...encoder.Option) ([]byte, error) {
	known, err := c.known.EncodeBytes(options...)
	if err != nil {
		return nil, err
	}
	return c.split.Rejoin(known)
}

func (c *newerConfig) EncodeString(options ...encoder.Option) (string, error) {
	text, err := c.EncodeBytes(options...)
	return string(text), err
}

func (c *newerConfig) Validate(mode validation.RuntimeMode, options ...validation.Option) ([]string, error) {
	warnings, err := c.Provider.Validate(mode, options...)
	return warnings, multierror.Append(err, c.split.Conflicts()...).ErrorOrNil()
}
