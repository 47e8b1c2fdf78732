package delegate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

// Keep writes, for a Cluster that exists, all that neither adds, replaces nor removes a machine.
func (t *Target) Keep(ctx context.Context) error {
	if t.State.Cluster == nil || t.State.Cluster.DeletionTimestamp != nil {
		return nil
	}
	err := errors.Join(t.keepSecrets(ctx), t.keepInfra(ctx))
	for _, p := range t.pools {
		if !p.live.Exists() {
			continue
		}
		if p.live.Template == p.template {
			err = errors.Join(err, t.ensureTemplates(ctx, p))
		}
		if p.Name != plan.ControlPlanePool {
			// A count that the spec has caught up with is the spec's again.
			var w wish
			if !p.isAutoscaled() && p.size() == p.live.Size {
				w.size = &p.live.Size
			}
			err = errors.Join(err, t.write(ctx, p, w), t.keepCheck(ctx, p))
		}
	}
	return err
}

// keepSecrets comes before any config is generated, or the bootstrap provider would make secrets of its own.
func (t *Target) keepSecrets(ctx context.Context) error {
	bundle, err := t.secrets.Marshal()
	if err != nil {
		return err
	}
	ca := t.secrets.Machinery().Certs.K8s
	for name, data := range map[string]map[string][]byte{
		t.tc.Name + "-talos": {"bundle": bundle}, t.tc.Name + "-ca": {corev1.TLSCertKey: ca.Crt, corev1.TLSPrivateKeyKey: ca.Key},
	} {
		want, has := &corev1.Secret{ObjectMeta: t.meta(name), Data: data}, &corev1.Secret{}
		switch err = t.env.Client.Get(ctx, client.ObjectKeyFromObject(want), has); {
		case apierrors.IsNotFound(err):
			err = t.env.Client.Create(ctx, want)
		case err != nil:
		case !env.Belongs(has, t.tc):
			return condition.Stalled(v1alpha1.ReasonSecretsRefused, "The Secret %s/%s is not Lemnos's, and new machines would get its keys. Delete it.", has.Namespace, name)
		// One of an earlier Cluster is about to be collected.
		case !maps.EqualFunc(has.Data, data, bytes.Equal) || len(has.OwnerReferences) == 0 || has.OwnerReferences[0].UID != t.State.Cluster.UID:
			has.Data, has.OwnerReferences = data, want.OwnerReferences
			err = t.env.Client.Update(ctx, has)
		}
		if err != nil {
			return fmt.Errorf("keep the Secret %s: %w", name, err)
		}
	}
	return nil
}

func (t *Target) keepInfra(ctx context.Context) error {
	endpoint := t.State.Cluster.Spec.ControlPlaneEndpoint
	always, _ := plan.Standing(t.Cluster().Allow)
	change := func(lc *infrav1.LemnosCluster) {
		lc.Spec.WipeInstallDisks = slices.Contains(always, plan.Allowance{What: plan.AllowWipe})
		lc.Spec.ControlPlaneEndpoint, lc.Spec.FailureDomains = infrav1.Endpoint{Host: endpoint.Host, Port: endpoint.Port}, t.tc.Spec.CAPI.FailureDomains
	}
	if t.Infra != nil {
		return edit(ctx, t.env.Client, t.Infra, change)
	}
	lc := &infrav1.LemnosCluster{ObjectMeta: t.meta(t.tc.Name)}
	change(lc)
	return create(ctx, t.env.Client, lc)
}

func (t *Target) keepCheck(ctx context.Context, p *pool) error {
	check := &clusterv1.MachineHealthCheck{ObjectMeta: t.meta(p.live.Name)}
	switch err := t.env.Client.Get(ctx, client.ObjectKeyFromObject(check), check); {
	case apierrors.IsNotFound(err):
		t.setChecks(p, check)
		return create(ctx, t.env.Client, check)
	case err != nil:
		return fmt.Errorf("read the MachineHealthCheck %s: %w", check.Name, err)
	}
	return edit(ctx, t.env.Client, check, func(check *clusterv1.MachineHealthCheck) { t.setChecks(p, check) })
}

// Sweep deletes the templates from before some time that no pool and no machine has. No run may have begun before then and still be at work.
func (t *Target) Sweep(ctx context.Context, before time.Time) error {
	var all infrav1.LemnosMachineTemplateList
	if err := t.env.Cache.List(ctx, &all, client.InNamespace(v1alpha1.TenantNamespace(t.tc.Name))); err != nil {
		return fmt.Errorf("list the LemnosMachineTemplates: %w", err)
	}
	for i := range all.Items {
		template := &all.Items[i]
		if !env.Belongs(template, t.tc) || !template.CreationTimestamp.Time.Before(before) || slices.ContainsFunc(t.Groups, func(g *capi.Group) bool {
			return g.Template == template.Name || slices.ContainsFunc(g.Machines, func(m capi.Machine) bool { return m.Template() == template.Name || m.Template() == "" })
		}) {
			continue
		}
		m := t.meta(template.Name)
		for _, object := range []client.Object{(&capi.ConfigTemplate{ObjectMeta: m}).Object(), &corev1.Secret{ObjectMeta: m}, template} {
			if err := t.env.Client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
				return fmt.Errorf("delete the template %s: %w", template.Name, err)
			}
		}
	}
	return nil
}
