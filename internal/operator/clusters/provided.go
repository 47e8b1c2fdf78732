package clusters

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/kamaji"
	"lemnos.dev/lemnos/internal/operator/link"
)

// provided is what a pass knows of a control plane that is hosted or external.
type provided struct {
	// hosted is Kamaji's object.
	hosted *kamaji.ControlPlane
	// inside is set, with said, if the control plane has answered.
	inside *engine.Inside
	said   facts.ControlPlane
	// pending is what keeps a cluster with no step to take from being ready.
	pending *condition.State
	// obstacles says, by Node, why its Cluster API Machine stays.
	obstacles map[string]string
}

func (p *provided) close() {
	if p.inside != nil {
		p.inside.Close()
	}
}

// connect makes or finds the control plane, and stores the way in. One that was
// reached before and is silent now is for the engine to report.
func (p *pass) connect(ctx context.Context) (err error) {
	var (
		access engine.KubernetesAccess
		before = p.declared.Link.ForWorkers()
	)
	switch p.declared.Cluster.Provider {
	case cluster.Hosted:
		if err = p.findHosted(ctx); err != nil {
			return err
		}
		if access, err = p.provided.hosted.Access(ctx, p.Client); err == nil {
			err = p.reach(ctx, access)
		}
		// An edit may be what it needs to come up.
		err = cmp.Or(p.updateHosted(ctx), err)
	case cluster.External:
		if access, err = desired.ExternalAccess(ctx, p.Env, p.tc); err == nil {
			err = p.reach(ctx, access)
		}
	default:
		return nil
	}
	if state, ok := errors.AsType[*condition.State](err); ok && state.Reason == v1alpha1.ReasonWaitingForControlPlane && before != nil {
		p.provided.pending = state
		return nil
	}
	if err != nil || reflect.DeepEqual(before, p.declared.Link.ForWorkers()) {
		return err
	}
	return p.readSpec(ctx)
}

func (p *pass) reach(ctx context.Context, access engine.KubernetesAccess) error {
	l, c := p.declared.Link, p.declared.Cluster
	if l != nil && !link.SameCA(access.CA, l.Provided.CA) {
		return condition.Stalled(v1alpha1.ReasonOtherControlPlane, "The control plane at %s has another CA than the one that the workers have joined, so nothing is changed. "+
			"Put its kubeconfig or its CA back.", access.Server)
	}
	inside, err := engine.EnterProvided(&access, p.readOnlyJournal())
	if err != nil {
		return err
	}
	said, err := inside.ControlPlane(ctx)
	if err != nil {
		inside.Close()
		return condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The control plane at %s cannot be used: %v.", access.Server, err)
	}
	p.provided.inside, p.provided.said = inside, said
	// Workers find the cluster's DNS by counting from the start of that subnet.
	if !slices.ContainsFunc(c.ServiceSubnets, func(subnet netip.Prefix) bool { return subnet.Addr().Next() == said.Service }) {
		return condition.Stalled(v1alpha1.ReasonSubnetConflict, "spec.serviceSubnets: the control plane's Service kubernetes has %s, which is not the first address of %v. "+
			"Set the control plane's own subnet.", said.Service, c.ServiceSubnets)
	}

	if l == nil {
		l = &link.Link{Provided: cluster.Provided{CA: access.CA}}
		// An earlier management cluster may have left them. Wrong ones cost only a new config.
		_ = json.Unmarshal([]byte(said.Notice[facts.NoticeRevocations]), &l.Provided.Revocations)
	}
	l.Access, l.Provided.Endpoint, l.Version = access, access.Server, said.Version
	p.declared.Link = l
	return l.Store(ctx, p.Client, p.tc)
}

// readOnlyJournal drops writes, which would fail those of an executor at work.
func (p *pass) readOnlyJournal() *executor.Journal {
	return &executor.Journal{ConfigMaps: p.local.ConfigMaps, ReadOnly: true}
}

// doubtEndpoint says what shows that the cluster may have had secrets before.
func (p *pass) doubtEndpoint(ctx context.Context) (string, error) {
	switch c := p.declared.Cluster; {
	case c.Provider == cluster.Hosted:
		live, err := kamaji.Get(ctx, p.Client, p.tc)
		if live != nil {
			return "its hosted control plane exists", nil
		}
		return "", err
	case c.Provider == cluster.External:
		return p.doubtExternal(ctx)
	case engine.Serves(ctx, c.Endpoint):
		return "something serves its endpoint", nil
	}
	return "", nil
}

func (p *pass) doubtExternal(ctx context.Context) (string, error) {
	access, err := desired.ExternalAccess(ctx, p.Env, p.tc)
	if err != nil {
		return "", err
	}
	inside, err := engine.EnterProvided(&access, p.readOnlyJournal())
	if err != nil {
		return "", err
	}
	defer inside.Close()
	switch j, err := inside.Record(ctx, nil); {
	case errors.Is(err, journal.ErrNotShared):
		return "", condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The control plane at %s cannot be used: %v.", access.Server, err)
	case err == nil && (j.Cluster != "" || j.Manager.ID != ""):
		return "the control plane has the journal of Talos workers", nil
	default:
		return "", err
	}
}

// within asks for the next pass no later than that, and holds nothing up.
func (p *pass) within(d time.Duration) { p.soon = min(cmp.Or(p.soon, d), d) }
