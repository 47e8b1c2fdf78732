package clusters

import (
	"context"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/kamaji"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/operator/windows"
	"lemnos.dev/lemnos/internal/version"
)

func (p *pass) signerImage() (string, error) {
	if p.ExecutorImage == "" {
		return "", condition.Stalled(v1alpha1.ReasonImageMissing, "The signer runs from the manager's --executor-image, which is not set.")
	}
	return p.ExecutorImage, nil
}

// findHosted reads the hosted control plane, or creates it if the cluster has never had one.
func (p *pass) findHosted(ctx context.Context) (err error) {
	if p.provided.hosted, err = kamaji.Get(ctx, p.Client, p.tc); err != nil || p.provided.hosted != nil {
		return err
	}
	image, err := p.signerImage()
	for _, step := range []func(context.Context) error{p.mayHost, func(ctx context.Context) error { return kamaji.CheckSubnets(ctx, p.Client, p.declared.Cluster) }, p.bind} {
		if err == nil {
			err = step(ctx)
		}
	}
	if err == nil {
		err = kamaji.Describe(p.declared.Object, p.declared.Cluster, image).Apply(ctx, p.Client)
	}
	if err != nil {
		return err
	}
	p.Events.Eventf(p.tc, nil, corev1.EventTypeNormal, "ControlPlaneCreated", "Reconcile", "Kamaji is asked for a control plane with Kubernetes %s.", p.declared.Cluster.Kubernetes)
	return condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "Kamaji has been asked for the control plane.")
}

// mayHost keeps an empty control plane from taking the place of one that is lost.
func (p *pass) mayHost(ctx context.Context) error {
	c := p.declared.Cluster
	switch {
	case p.declared.Link != nil || p.copy.Current.Formed:
		return condition.Stalled(v1alpha1.ReasonOtherControlPlane, "The %s in %s is gone, and a new one would be an empty cluster. Restore it with its Secrets and its data store.", kamaji.Kind.Kind, p.tenant.Name)
	case p.tc.Spec.Mode == v1alpha1.ModeImport:
		return condition.Stalled(v1alpha1.ReasonNothingToImport, "There is no %s in %s, and the mode import makes none.", kamaji.Kind.Kind, p.tenant.Name)
	case p.tc.Spec.Suspend:
		return condition.Idle(v1alpha1.ReasonSuspended, "No control plane is made while the cluster is suspended.")
	case slices.Contains(c.Allow, string(plan.AllowNewCluster)):
		return nil
	case p.holdForming() != nil:
		return p.holdForming()
	}

	sight, err := engine.NewSight(p.keys.Bundle)
	if err != nil {
		return err
	}
	var addresses []netip.Addr
	for _, n := range c.Nodes {
		addresses = append(addresses, n.Address)
	}
	if i := slices.IndexFunc(sight.Look(ctx, addresses...), func(m *facts.Machine) bool { return m.State == facts.Configured }); i >= 0 {
		return condition.Stalled(string(plan.ReasonClusterExisted), "There is no %s, but %s is a worker of this cluster, so it existed before. "+
			"Restore the control plane or, to start an empty one, add %q to spec.allow.", kamaji.Kind.Kind, c.Nodes[i].Name, plan.AllowNewCluster)
	}
	return nil
}

// updateHosted changes the version when a run asks, and all else when a window is open. Either restarts its pods.
func (p *pass) updateHosted(ctx context.Context) error {
	live := p.provided.hosted
	image, err := p.signerImage()
	if err != nil {
		return err
	}
	want, at := kamaji.Describe(p.declared.Object, p.declared.Cluster, image), p.hostedVersion()
	if err := want.Succeed(live, at); err != nil {
		return err
	}
	if !live.IsReady() {
		p.provided.pending = condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The hosted control plane is %s.", live.State())
		p.within(5 * time.Second)
	}
	if !want.Differs(live) {
		return nil
	}

	if at == live.Asked() {
		verdict, err := windows.Check(ctx, p.Client, p.tc.Namespace, p.tc.Name, time.Now())
		switch {
		case err != nil:
			return err
		case p.tc.Spec.Suspend:
			p.provided.pending = condition.Idle(v1alpha1.ReasonSuspended, "The cluster is suspended, with a change of its hosted control plane left to do.")
			return nil
		case !verdict.Open && p.declared.Link != nil:
			p.provided.pending = condition.Waiting(v1alpha1.ReasonOutsideWindow, "A change of the hosted control plane waits. %s", verdict.Message)
			return nil
		}
	}
	p.provided.pending = condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The hosted control plane is being changed.")
	p.within(2 * time.Second)
	return want.Apply(ctx, p.Client)
}

// hostedVersion returns the one to ask Kamaji for. The tenant can write the notice
// too, so that counts only for a step which a run at work has listed.
func (p *pass) hostedVersion() version.Version {
	asked := p.provided.hosted.Asked()
	wanted, err := version.Parse(p.provided.said.Notice[facts.NoticeWanted])
	if err != nil || wanted.Compare(asked) <= 0 {
		return asked
	}
	for i := range p.runs {
		if run := &p.runs[i]; run.Status.StartedAt != nil && !run.Status.Phase.Ended() && !runs.IsCancelled(run) &&
			slices.ContainsFunc(run.Spec.Steps, func(s v1alpha1.RunStep) bool { return s.ID == plan.ControlPlaneStepID(wanted) }) {
			return wanted
		}
	}
	return asked
}
