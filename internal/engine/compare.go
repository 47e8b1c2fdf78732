package engine

import (
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// Compare says what applying one spec would change on a cluster that matches
// another. It contacts no machine, and needs no secrets.
func Compare(base, next *cluster.Cluster) (*plan.Comparison, error) {
	scrubber, cache := &machineconfig.Scrubber{}, &machineconfig.Cache{}
	from, err := Config{Cluster: base}.spec(scrubber, cache)
	if err != nil {
		return nil, err
	}
	to, err := Config{Cluster: next}.spec(scrubber, cache)
	if err != nil {
		return nil, err
	}
	return plan.Compare(from, to), nil
}
