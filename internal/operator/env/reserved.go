package env

import (
	"context"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/signing"
)

// AutoscalerSecret has the CA of the autoscalers, in the manager's namespace.
const AutoscalerSecret = "lemnos-autoscaler-ca"

// AgentSecret has the CA of the agents, in the same place.
const AgentSecret = "lemnos-agent-ca"

// CheckSecret refuses a spec's reference to a Secret that is the administrator's. That
// can happen only in the manager's own namespace.
func (e *Env) CheckSecret(ctx context.Context, namespace, name string) error {
	if namespace != e.Namespace {
		return nil
	}
	var all v1alpha1.LocationList
	// A shard caches no Locations.
	if err := e.Client.List(ctx, &all); err != nil {
		return fmt.Errorf("list the Locations: %w", err)
	}
	if name == AutoscalerSecret || name == AgentSecret || name == signing.SecretName || slices.ContainsFunc(all.Items, func(l v1alpha1.Location) bool {
		return l.Spec.Account() != nil && l.Spec.Account().SecretRef.Name == name
	}) {
		return condition.Stalled(v1alpha1.ReasonNotAllowed, "The Secret %s is a Location's or the manager's own, and no spec can refer to it.", name)
	}
	return nil
}
