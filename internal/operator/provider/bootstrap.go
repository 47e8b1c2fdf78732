package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/operator/condition"
)

// value returns the entry that Cluster API keeps bootstrap data in.
func (t *turn) value(ctx context.Context, name string) ([]byte, error) {
	var s corev1.Secret
	switch err := t.Client.Get(ctx, client.ObjectKey{Namespace: t.lm.Namespace, Name: name}, &s); {
	case apierrors.IsNotFound(err):
		return nil, condition.Waiting(ReasonWaitingForBootstrapData, "There is no Secret %s.", name)
	case err != nil:
		return nil, fmt.Errorf("read the Secret %s: %w", name, err)
	case len(s.Data["value"]) == 0:
		return nil, condition.Stalled(ReasonInvalidBootstrapData, "The Secret %s has nothing under the key value.", name)
	}
	return s.Data["value"], nil
}

// dataOf reads a Machine's config. No error quotes it.
func (t *turn) dataOf(ctx context.Context, m *clusterv1.Machine) (*machineconfig.Config, error) {
	name := m.Spec.Bootstrap.DataSecretName
	if name == nil || *name == "" {
		return nil, condition.Waiting(ReasonWaitingForBootstrapData, "The Machine %s has no bootstrap data yet.", m.Name)
	}
	text, err := t.value(ctx, *name)
	if err != nil {
		return nil, err
	}
	config, err := machineconfig.Parse(text)
	if err != nil || config.Type() == "" {
		return nil, condition.Stalled(ReasonInvalidBootstrapData, "The Secret %s does not hold a Talos machine config.", *name)
	}
	return config, nil
}

func (t *turn) readConfig(ctx context.Context) (err error) {
	name := t.lm.Spec.AdditionsSecretName
	if t.config, err = t.dataOf(ctx, &t.machine); err != nil || name == "" {
		return err
	}
	additions, err := t.value(ctx, name)
	if err != nil {
		return err
	}
	if t.config, err = amend(t.config, additions); err != nil {
		return condition.Stalled(ReasonInvalidBootstrapData, "The Secret %s cannot be merged into the bootstrap data: %v.", name, err)
	}
	return nil
}

func amend(config *machineconfig.Config, additions []byte) (*machineconfig.Config, error) {
	text, err := render.Amend(config.Bytes(), additions)
	if err != nil {
		return nil, err
	}
	return machineconfig.Parse(text)
}

// readKeys takes the cluster's secrets from its oldest control plane that has bootstrap data, and
// refuses a config with others. Such a machine could never be looked at, or wiped.
func (t *turn) readKeys(ctx context.Context) error {
	var all clusterv1.MachineList
	if err := t.Client.List(ctx, &all, client.InNamespace(t.lm.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: t.cluster.Name}, client.HasLabels{clusterv1.MachineControlPlaneLabel}); err != nil {
		return fmt.Errorf("list the Machines: %w", err)
	}
	slices.SortFunc(all.Items, func(a, b clusterv1.Machine) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	var failure error
	for i := range all.Items {
		m := &all.Items[i]
		keys, err := t.dataOf(ctx, m)
		if err == nil {
			if t.steward, err = engine.NewSteward(keys, cmp.Or(t.config, keys)); err != nil {
				err = condition.Stalled(ReasonInvalidBootstrapData, "The bootstrap data of the Machine %s cannot be used: %v.", m.Name, err)
			}
		}
		if failure = cmp.Or(failure, err); err != nil {
			continue
		}
		if t.config != nil && t.config.TalosCA() != keys.TalosCA() {
			return condition.Stalled(ReasonInvalidBootstrapData, "Its bootstrap data has another Talos CA than that of the control plane %s.", m.Name)
		}
		return nil
	}
	return cmp.Or(failure, error(condition.Waiting(ReasonWaitingForBootstrapData, "The cluster has no Machine with the label %s, whose bootstrap data would have its keys.", clusterv1.MachineControlPlaneLabel)))
}
