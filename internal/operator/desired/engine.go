package desired

import (
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
)

// Config returns what an engine takes to plan for the cluster as an executor would.
func (d *Desired) Config(local journal.Local, operator plan.Operator) (engine.Config, error) {
	operator.Awaited, operator.Leaving, operator.Delegates = d.Assigned.Awaited, d.Assigned.Leaving, d.Object.Spec.UsesCAPI()
	config := engine.Config{Cluster: d.Cluster, Secrets: d.Keys.Bundle, Rotation: d.Keys.Staged(), Journal: local, Operator: &operator}
	config.Access.Kubernetes = d.Link.Kubernetes().Config()
	repository, err := executor.Repository(d.Cluster, d.Store)
	if repository != nil {
		config.Backups = repository
	}
	return config, err
}
