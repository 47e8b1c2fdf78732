package adopt

import (
	"slices"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// rotationPaths hold the other CA while one is being replaced.
var rotationPaths = []string{"machine.acceptedCAs[]", "cluster.acceptedCAs[]"}

// Secrets recovers the secrets that all the nodes share. Of each node it needs
// only the config. An error is a diag.List.
func Secrets(nodes []Node) (*secrets.Bundle, error) {
	var problems diag.List
	for _, n := range nodes {
		if kind := n.Config.Uses(version.UnmanageableKinds()); kind != "" {
			problems.Add(n.errorf("Move the settings back to the v1alpha1 fields, which Talos still reads, and import again.",
				"the config keeps versions, secrets or the cluster's identity in a %s, where Lemnos can neither read nor upgrade them", kind)...)
		}
		if path := n.Config.Uses(rotationPaths); path != "" {
			problems.Add(n.errorf("Finish the rotation with `talosctl rotate-ca`, or remove the field, and import again.",
				"a CA rotation is in progress: the config has %s", path[:len(path)-len("[]")])...)
		}
	}
	if problems != nil {
		return nil, problems.Merged()
	}

	nodes = sorted(nodes)
	if len(nodes) == 0 || !nodes[0].ControlPlane {
		return nil, diag.List{diag.Errorf("", "there is no control plane's config, and only that holds the cluster's secrets").WithFix("Include a control plane.")}
	}
	source := nodes[0]
	bundle, err := secrets.Parse(source.Config.SecretsBundle())
	if err != nil {
		return nil, source.errorf("Use the config as the node has it, with nothing redacted.", "the config does not hold all of the cluster's secrets: %v", err)
	}
	for _, n := range nodes[1:] {
		paths := slices.Concat(machineconfig.ReplacedSecrets(source.Config, n.Config), machineconfig.ReplacedSecrets(n.Config, source.Config))
		if slices.Sort(paths); len(paths) > 0 {
			other := source.File
			if other == "" {
				other = source.label()
			}
			problems.Add(n.errorf("If the node is of another cluster, leave it out. If a rotation was cut short, finish it.",
				"the secrets differ from those of %s in %s", other, abridged(slices.Compact(paths)))...)
		}
	}
	if problems != nil {
		return nil, problems.Merged()
	}
	return bundle, nil
}

// sorted returns the control planes and then the workers, each by address.
func sorted(nodes []Node) []Node {
	return slices.SortedStableFunc(slices.Values(nodes), func(a, b Node) int {
		switch {
		case a.ControlPlane == b.ControlPlane:
			return a.Address.Compare(b.Address)
		case a.ControlPlane:
			return -1
		}
		return 1
	})
}
