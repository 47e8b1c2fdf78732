package capi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
)

// State is a TalosCluster's objects in Cluster API, as they were read.
type State struct {
	// Cluster and Infra are nil if they do not exist.
	Cluster *clusterv1.Cluster
	Infra   *infrav1.LemnosCluster
	// Groups have the control planes first.
	Groups []*Group
}

// Group is a TalosControlPlane or a MachineDeployment, with its machines.
type Group struct {
	*metav1.ObjectMeta

	// One of the two is set, unless only machines are left.
	ControlPlane *ControlPlane
	Deployment   *clusterv1.MachineDeployment

	Pool string
	Size int32
	// Template names both of its templates.
	Template, Kubernetes string
	Machines             []Machine
}

// Machine is one of Cluster API's, with its LemnosMachine. That is empty if it does not exist.
type Machine struct {
	*clusterv1.Machine

	Infra *infrav1.LemnosMachine
}

// NameOf returns the name of a pool's object, with which those of its machines begin.
func NameOf(tc *v1alpha1.TalosCluster, pool string) string {
	if pool == plan.ControlPlanePool {
		pool = "cp"
	}
	return tc.Name + "-" + pool
}

// Read asks the API server. Its error is a *condition.State if some provider is not installed.
func Read(ctx context.Context, c client.Client, tc *v1alpha1.TalosCluster) (*State, error) {
	for _, kind := range []schema.GroupVersionKind{clusterv1.GroupVersion.WithKind(clusterv1.ClusterKind), ConfigTemplateKind, ControlPlaneKind} {
		if _, err := c.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); meta.IsNoMatchError(err) {
			return nil, condition.Stalled(v1alpha1.ReasonClusterAPIMissing, "spec.capi: the management cluster has no kind %s in %s. "+
				"Install Cluster API with the two Talos providers, and this goes on by itself.", kind.Kind, kind.GroupVersion())
		} else if err != nil {
			return nil, err
		}
	}
	var (
		s           = &State{Cluster: &clusterv1.Cluster{}, Infra: &infrav1.LemnosCluster{}}
		key         = client.ObjectKey{Namespace: v1alpha1.TenantNamespace(tc.Name), Name: tc.Name}
		ours        = []client.ListOption{client.InNamespace(key.Namespace), client.MatchingLabels{clusterv1.ClusterNameLabel: tc.Name}}
		cp          = new(ControlPlane).Object()
		deployments clusterv1.MachineDeploymentList
		machines    clusterv1.MachineList
		infras      infrav1.LemnosMachineList
	)
	clusterErr, infraErr := c.Get(ctx, key, s.Cluster), c.Get(ctx, key, s.Infra)
	cpErr := c.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: NameOf(tc, plan.ControlPlanePool)}, cp)
	if err := errors.Join(client.IgnoreNotFound(clusterErr), client.IgnoreNotFound(infraErr), client.IgnoreNotFound(cpErr),
		c.List(ctx, &deployments, ours...), c.List(ctx, &machines, ours...), c.List(ctx, &infras, ours...)); err != nil {
		return nil, fmt.Errorf("read the objects of Cluster API: %w", err)
	}
	if apierrors.IsNotFound(infraErr) {
		s.Infra = nil
	}
	if apierrors.IsNotFound(clusterErr) {
		s.Cluster = nil
	} else if !env.Belongs(s.Cluster, tc) || s.Cluster.Labels[v1alpha1.OwnerNamespaceLabel] != tc.Namespace {
		return nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The Cluster %s is not this TalosCluster's. Choose another name.", key)
	}
	if cpErr == nil {
		g := &Group{ControlPlane: &ControlPlane{}, Pool: plan.ControlPlanePool}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(cp.Object, g.ControlPlane); err != nil {
			return nil, fmt.Errorf("read the TalosControlPlane: %w", err)
		}
		spec := &g.ControlPlane.Spec
		g.ObjectMeta, g.Size, g.Template, g.Kubernetes = &g.ControlPlane.ObjectMeta, spec.Replicas, spec.Template.Name, spec.Version
		s.Groups = append(s.Groups, g)
	}
	s.addDeployments(tc, deployments.Items)
	s.addMachines(machines.Items, infras.Items)
	return s, nil
}

func (s *State) addDeployments(tc *v1alpha1.TalosCluster, all []clusterv1.MachineDeployment) {
	for i := range all {
		if d := &all[i]; env.Belongs(d, tc) {
			spec := &d.Spec.Template.Spec
			s.Groups = append(s.Groups, &Group{
				ObjectMeta: &d.ObjectMeta, Deployment: d, Pool: d.Labels[v1alpha1.PoolLabel],
				Size: *cmp.Or(d.Spec.Replicas, new(int32)), Template: spec.InfrastructureRef.Name, Kubernetes: spec.Version,
			})
		}
	}
}

// addMachines leaves out the workers of MachineDeployments that somebody else has added.
func (s *State) addMachines(machines []clusterv1.Machine, infras []infrav1.LemnosMachine) {
	byName := map[string]*infrav1.LemnosMachine{}
	for i := range infras {
		byName[infras[i].Name] = &infras[i]
	}
	for i := range machines {
		m := Machine{&machines[i], cmp.Or(byName[machines[i].Spec.InfrastructureRef.Name], &infrav1.LemnosMachine{})}
		pool := m.Labels[v1alpha1.PoolLabel]
		if has(m.Labels, clusterv1.MachineControlPlaneLabel) {
			pool = plan.ControlPlanePool
		}
		if g := s.Group(pool); g != nil {
			g.Machines = append(g.Machines, m)
		} else if pool != "" {
			s.Groups = append(s.Groups, &Group{ObjectMeta: &metav1.ObjectMeta{}, Pool: pool, Machines: []Machine{m}})
		}
	}
}

// Group returns that of a pool, or nil.
func (s *State) Group(pool string) *Group {
	if i := slices.IndexFunc(s.Groups, func(g *Group) bool { return g.Pool == pool }); i >= 0 {
		return s.Groups[i]
	}
	return nil
}

// Find returns the machine with the name of a node, and its group, or nil.
func (s *State) Find(node string) (*Machine, *Group) {
	for _, g := range s.Groups {
		if i := slices.IndexFunc(g.Machines, func(m Machine) bool { return m.NodeName() == node }); i >= 0 {
			return &g.Machines[i], g
		}
	}
	return nil, nil
}

// IsPaused reports whether the Cluster is, by whoever.
func (s *State) IsPaused() bool {
	return s.Cluster != nil && s.Cluster.Spec.Paused != nil && *s.Cluster.Spec.Paused
}

// Exists reports whether the group has an object that is to stay.
func (g *Group) Exists() bool { return g != nil && g.Name != "" && g.DeletionTimestamp == nil }

// NodeName is its hostname, which for a machine that was taken over is not its own name.
func (m Machine) NodeName() string {
	return cmp.Or(cmp.Or(m.Infra.Spec.Record, &infrav1.Record{}).Hostname, m.Name)
}

// Template names the one that it was made from.
func (m Machine) Template() string {
	return m.Infra.Annotations[clusterv1.TemplateClonedFromNameAnnotation]
}

// HasHost reports whether it has claimed one.
func (m Machine) HasHost() bool { return m.Infra.Spec.Record != nil }

// HasJoined reports whether it has ever had a Node.
func (m Machine) HasJoined() bool { return m.Status.NodeRef.IsDefined() }

// IsLeaving reports whether it is being deleted.
func (m Machine) IsLeaving() bool { return m.DeletionTimestamp != nil }

// IsStarved reports whether no Host is to be had for it.
func (m Machine) IsStarved() bool {
	return !m.HasHost() && !m.IsLeaving() && condition.Of(m.Infra.Status.Conditions).Reason == v1alpha1.ReasonWaitingForHosts
}

// Revision returns the digest in the name of a template.
func Revision(template string) string { return template[strings.LastIndexByte(template, '-')+1:] }
