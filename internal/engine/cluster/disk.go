package cluster

import (
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"go.yaml.in/yaml/v4"
)

// ParseDiskSize reads the size condition of a disk selector exactly as Talos
// does. It returns nil for an empty one.
func ParseDiskSize(condition string) (*talos.InstallDiskSizeMatcher, error) {
	var matcher *talos.InstallDiskSizeMatcher
	if condition == "" {
		return matcher, nil
	}
	node := yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: condition}
	err := node.Decode(&matcher)
	return matcher, err
}
