package pools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/operator/sites"
	"lemnos.dev/lemnos/internal/roster"
)

const (
	// callers is how many calls a backend has at once.
	callers = 8
	// batch is the most machines that a pool asks for in one turn, so that it goes on tending the rest.
	batch = 64
)

// order is some machines to ask one pool's site for.
type order struct {
	group *roster.Group
	site  *sites.Site
	specs []backend.Spec
	// basis changes when an order that has failed is worth another try at once.
	basis string
}

// request marks the machines to ask for, and stores the roster.
func (t *turn) request(ctx context.Context) error {
	var rosters v1alpha1.RosterList
	counted := false
	for i := range t.declared.Groups {
		g := &t.declared.Groups[i]
		o, wanted := t.wanted(ctx, g)
		if len(wanted) == 0 {
			continue
		}
		if o.site.Location != nil && !counted {
			t.counting.Lock()
			defer t.counting.Unlock()
			if counted = true; t.Client.List(ctx, &rosters) != nil {
				return errOvertaken
			}
			rosters.Items = slices.DeleteFunc(rosters.Items, func(r v1alpha1.Roster) bool { return r.UID == t.roster.UID })
		}
		n, err := o.site.Permit(t.tc.Namespace, g.Source, append(slices.Clip(rosters.Items), *t.roster), len(wanted))
		if err == nil {
			o.specs, err = t.specify(g, wanted[:n])
		}
		if err != nil {
			t.roster.Pool(g.Name).Problem = problemOf(g.Source, err)
			continue
		}
		t.orders = append(t.orders, o)
	}
	return t.save(ctx)
}

// wanted returns the machines that a group may ask for now.
func (t *turn) wanted(ctx context.Context, g *roster.Group) (o order, wanted []*v1alpha1.RosterMachine) {
	id, pool := roster.SiteOf(g.Source), t.roster.Pool(g.Name)
	for _, m := range roster.Members(t.roster, g.Name) {
		if m.RequestedAt == nil {
			m.Site, wanted = id, append(wanted, m)
		}
	}
	if len(wanted) == 0 {
		if problem := pool.Problem; problem != nil && problem.Reason != v1alpha1.ReasonTooManyUnhealthy && (g.Autoscaling == nil || pool.Template != nil) {
			pool.Problem = nil
		}
		return o, nil
	}
	// A worker with a config is the proof that a cluster has existed.
	waits := roster.Boots(wanted[0]) || t.declared.Cluster.IsProvided()
	if t.open[id] == nil || waits && !t.isSteady() || !t.mayAct() && (id != roster.HostsSite || t.tc.Spec.Suspend) {
		return o, nil
	}
	site, err := t.openSite(ctx, g.Source)
	if err != nil {
		pool.Problem = problemOf(g.Source, err)
		return o, nil
	}
	o = order{group: g, site: site, basis: fmt.Sprint(versionOf(site), g.Revision(), imageOf(g), g.Source.Account())}
	switch {
	case id == roster.HostsSite:
		return o, wanted
	case t.pace.isHeld("pool/"+g.Name, o.basis):
		return o, nil
	// One shows whether the last obstacle is gone.
	case pool.Problem != nil && pool.Problem.Reason != v1alpha1.ReasonRateLimited:
		return o, wanted[:1]
	}
	return o, wanted[:min(len(wanted), batch)]
}

func imageOf(g *roster.Group) backend.Image {
	image, scheme := g.Sample.Image, "https"
	if image.PlainHTTP {
		scheme = "http"
	}
	file := fmt.Sprintf(backend.PlatformOf(g.Source.Backend()).ImageFile, image.Arch)
	return backend.Image{
		Talos: g.Sample.Talos.String(), SchematicID: image.SchematicID, Arch: image.Arch,
		URL: fmt.Sprintf("%s://%s/image/%s/%s/%s", scheme, image.Factory, image.SchematicID, g.Sample.Talos, file),
	}
}

// specify notes what some machines are made from, before they are.
func (t *turn) specify(g *roster.Group, machines []*v1alpha1.RosterMachine) (specs []backend.Spec, err error) {
	var configs map[string][]byte
	if roster.Boots(machines[0]) {
		if configs, err = t.declared.UserData(t.keys, t.roster, machines); err != nil {
			return nil, err
		}
	}
	for _, m := range machines {
		spec := backend.Spec{Name: m.Name, Marks: backend.Marks{Pool: g.Name, Revision: g.Revision()}, Source: g.Source, UserData: configs[m.Name]}
		if spec.UserData != nil {
			config, err := machineconfig.Parse(spec.UserData)
			if err != nil {
				return nil, err
			}
			m.Config = config.Hash()
		}
		// A claim is made at once or not at all, and is then listed.
		if m.Site != roster.HostsSite {
			spec.Image = imageOf(g)
			m.RequestedAt, m.Revision = &metav1.Time{Time: t.now}, spec.Revision
		}
		if m.Site != roster.HostsSite || !m.Joined {
			m.TalosVersion, m.SchematicID = g.Sample.Talos.String(), g.Sample.Image.SchematicID
		}
		specs = append(specs, spec)
	}
	return specs, nil
}

// act makes the calls that the stored roster stands for.
func (t *turn) act(ctx context.Context) error {
	t.discard(ctx)
	for _, o := range t.orders {
		err := t.fill(ctx, o)
		if t.roster.Pool(o.group.Name).Problem = problemOf(o.group.Source, err); backend.IsVM(o.group.Source) {
			t.pace.note("pool/"+o.group.Name, o.basis, err)
		}
	}
	return nil
}

// fill asks for an order's machines until one fails, and returns that error.
func (t *turn) fill(ctx context.Context, o order) (failure error) {
	var (
		calls errgroup.Group
		mu    sync.Mutex
		// A Host that the journal remembers does not come out of the common supply.
		exhausted bool
	)
	isVM := backend.IsVM(o.group.Source)
	if calls.SetLimit(1); isVM {
		calls.SetLimit(callers)
	}
	for _, spec := range o.specs {
		calls.Go(func() error {
			m := t.roster.Machine(spec.Name)
			remembered := m.Joined && !isVM
			mu.Lock()
			skip := exhausted && !remembered
			mu.Unlock()
			if skip {
				m.RequestedAt = nil
				return nil
			}

			made, err := o.site.Create(ctx, spec)
			mu.Lock()
			defer mu.Unlock()
			failure, exhausted = cmp.Or(failure, err), exhausted || err != nil && !remembered
			if err == nil {
				m.RequestedAt, t.moved = &metav1.Time{Time: t.now}, true
				t.observe(m, made)
			} else if sites.ReasonOf(err) != v1alpha1.ReasonError {
				m.RequestedAt = nil
			}
			return nil
		})
	}
	_ = calls.Wait() // None fails.
	return failure
}

// discard has each backend delete what is spent. One that is slow about it is asked again.
func (t *turn) discard(ctx context.Context) {
	for _, m := range t.machines() {
		site := t.open[m.Site]
		if !m.Discarded || site == nil || t.pace.isHeld(m.Site, versionOf(site)) {
			continue
		}
		was := t.first.Machine(m.Name)
		if underWay := m.State == v1alpha1.MachineDeleting && m.Host == "" && was != nil && was.Discarded; underWay || m.State == v1alpha1.MachineGone || t.pace.isHeld("delete/"+m.Name, "") {
			continue
		}
		err := site.Delete(ctx, m.Name)
		t.pace.note("delete/"+m.Name, "", err)
		switch m.Problem = problemOf(t.roster.Site(m.Site).Source, err); {
		case sites.ReasonOf(err) == v1alpha1.ReasonRateLimited:
			t.pace.note(m.Site, "", err)
		case err != nil:
		case m.Host != "":
			m.State = v1alpha1.MachineGone
		default:
			m.State = v1alpha1.MachineDeleting
			t.Events.Eventf(t.tc, nil, corev1.EventTypeNormal, "VMDeleted", "Reconcile", "The VM %s is being deleted: %s.", m.Name, cmp.Or(string(m.Leaving), "it is no part of the cluster"))
		}
	}
}
