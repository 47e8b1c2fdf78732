package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Why traces an object of any kind. Of a kind that is not Lemnos's own it reads
// only the metadata. Past the first, an object that cannot be read is a gap in
// the trace, and no error.
func (c *Client) Why(ctx context.Context, typedKind, name string) (*Trace, error) {
	k, err := c.findKind(ctx, typedKind)
	if err != nil {
		return nil, err
	}
	t, first := &tracer{Client: c}, Link{Kind: k.name, Name: name}
	if k.namespaced {
		first.Namespace = c.Namespace
	}
	object, err := c.metadata.Resource(k.resource).Namespace(first.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch missing := apierrors.IsNotFound(err); {
	case missing && k.isOurs() && k.name == v1alpha1.RunnerConfigKind:
		err = t.formerRun(ctx, name)
	case missing && k.namespaced:
		err = c.missing(k.name, name)
	case err != nil:
		err = serverError{err}
	default:
		t.from(ctx, k, first, &object.ObjectMeta)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return &t.Trace, nil
}

// tracer has a method for each kind, which adds its link and those behind it.
type tracer struct {
	*Client
	Trace
}

func (t *tracer) from(ctx context.Context, k kind, first Link, meta *metav1.ObjectMeta) {
	if !k.isOurs() {
		t.other(ctx, first, meta)
		return
	}
	switch k.name {
	case v1alpha1.TalosClusterKind:
		first.credit(meta)
		t.add(first)
	case v1alpha1.HostKind:
		t.host(ctx, first)
	case v1alpha1.NodePoolKind:
		t.nodePool(ctx, first, meta)
	case v1alpha1.RosterKind:
		t.MadeByLemnos = true
		t.add(first)
		t.cluster(ctx, MadeFor, first.Namespace, first.Name, "")
	case v1alpha1.TalosMachineKind:
		t.MadeByLemnos = true
		t.machine(ctx, first, meta.Labels[v1alpha1.ClusterLabel])
	case v1alpha1.RunnerConfigKind:
		t.MadeByLemnos = true
		t.run(ctx, first, meta.Labels[v1alpha1.ClusterLabel])
	default:
		if v1alpha1.NewRequest(k.name) == nil {
			t.other(ctx, first, meta)
			return
		}
		t.MadeByLemnos = meta.Labels[v1alpha1.ScheduleLabel] != ""
		t.cluster(ctx, MadeFor, first.Namespace, t.request(ctx, first), "")
	}
}

func (t *tracer) add(l Link) {
	l.Kind, l.Namespace, l.Name = clean(l.Kind), clean(l.Namespace), clean(l.Name)
	t.Chain = append(t.Chain, l)
}

// read returns the object of a link, or notes there why it cannot.
func read[T any](ctx context.Context, t *tracer, l *Link) *T {
	object, err := get[T](ctx, t.Client, resource(l.Kind), l.Namespace, l.Name)
	if l.Gone = apierrors.IsNotFound(err); err != nil && !l.Gone {
		l.Gaps = append(l.Gaps, err.Error())
	}
	return object
}

// other goes by labels and owner references alone.
func (t *tracer) other(ctx context.Context, l Link, meta *metav1.ObjectMeta) {
	cluster, owner := meta.Labels[v1alpha1.ClusterLabel], metav1.GetControllerOfNoCopy(meta)
	if owner != nil && owner.APIVersion == v1alpha1.APIVersion && owner.Kind == v1alpha1.TalosClusterKind {
		t.MadeByLemnos = true
		t.add(l)
		t.cluster(ctx, OwnedBy, l.Namespace, owner.Name, owner.UID)
		return
	}
	if t.MadeByLemnos = cluster != ""; !t.MadeByLemnos {
		l.credit(meta)
	}
	if t.add(l); owner != nil {
		t.add(Link{Relation: OwnedBy, Kind: owner.Kind, Namespace: l.Namespace, Name: owner.Name})
	}
	home := cmp.Or(meta.Labels[v1alpha1.OwnerNamespaceLabel], l.Namespace, t.Namespace)
	switch run := meta.Labels[v1alpha1.RunLabel]; {
	case !t.MadeByLemnos:
	case run != "":
		t.run(ctx, Link{Relation: MadeFor, Kind: v1alpha1.RunnerConfigKind, Namespace: home, Name: run}, cluster)
	default:
		t.cluster(ctx, MadeFor, home, cluster, "")
	}
}

// cluster takes the UID that an owner reference has, if there is one.
func (t *tracer) cluster(ctx context.Context, relation Relation, namespace, name string, uid types.UID) {
	if name == "" {
		return
	}
	l := Link{Relation: relation, Kind: v1alpha1.TalosClusterKind, Namespace: namespace, Name: name}
	switch tc := read[v1alpha1.TalosCluster](ctx, t, &l); {
	case tc == nil:
	case uid != "" && uid != tc.UID:
		l.Gone, l.Gaps = true, []string{"another TalosCluster has its name now"}
	default:
		l.credit(&tc.ObjectMeta)
	}
	t.add(l)
}

func (t *tracer) nodePool(ctx context.Context, l Link, meta *metav1.ObjectMeta) {
	if !(&v1alpha1.NodePool{ObjectMeta: *meta}).StandsAlone() {
		t.other(ctx, l, meta)
		return
	}
	l.credit(meta)
	np := read[v1alpha1.NodePool](ctx, t, &l)
	if t.add(l); np != nil {
		t.cluster(ctx, PoolOf, l.Namespace, np.Spec.Cluster, "")
	}
}

func (t *tracer) host(ctx context.Context, l Link) {
	host := read[v1alpha1.Host](ctx, t, &l)
	if host != nil {
		l.credit(&host.ObjectMeta)
	}
	if t.add(l); host != nil && host.Status.Claim != nil {
		claim := host.Status.Claim
		t.machine(ctx, Link{
			Relation: ClaimedAs, Kind: v1alpha1.TalosMachineKind, Namespace: claim.Namespace, Name: v1alpha1.ChildName(claim.Cluster, claim.Machine),
			Node: claim.Machine, Pool: claim.Pool,
		}, claim.Cluster)
	}
}

func (t *tracer) machine(ctx context.Context, l Link, cluster string) {
	if m := read[v1alpha1.TalosMachine](ctx, t, &l); m != nil {
		l.Node, l.Pool, cluster = m.Spec.Node, m.Spec.Pool, m.Spec.Cluster
	}
	if l.Node != "" {
		l.LastChange = t.logged(ctx, &l, cluster, Filter{Node: l.Node})
	}
	t.add(l)
	t.cluster(ctx, OwnedBy, l.Namespace, cluster, "")
}

func (t *tracer) run(ctx context.Context, l Link, cluster string) {
	if run := read[v1alpha1.RunnerConfig](ctx, t, &l); run != nil {
		cluster, l.Run = run.Spec.Cluster, asEntry(run)
	} else {
		l.Run = t.logged(ctx, &l, cluster, Filter{Run: l.Name})
	}
	t.add(l)

	relation := MadeFor
	if l.Run != nil && l.Run.Origin.Kind == v1alpha1.TalosClusterKind {
		relation = AskedBy
	} else if l.Run != nil && l.Run.Origin.Kind != "" {
		t.request(ctx, Link{Relation: AskedBy, Kind: l.Run.Origin.Kind, Namespace: l.Namespace, Name: l.Run.Origin.Name})
	}
	t.cluster(ctx, relation, l.Namespace, cluster, "")
}

// request adds a request and any schedule behind it, and returns its cluster's name.
func (t *tracer) request(ctx context.Context, l Link) (cluster string) {
	r := read[Request](ctx, t, &l)
	if r == nil {
		t.add(l)
		return ""
	}
	if len(t.Chain) == 0 && r.Status.Phase.Ended() && r.Status.Run != "" {
		l.Run = t.logged(ctx, &l, r.Spec.Cluster, Filter{Run: r.Status.Run})
	}
	owner := metav1.GetControllerOfNoCopy(r)
	if owner == nil {
		l.credit(&r.ObjectMeta)
	}
	if t.add(l); owner != nil {
		t.add(Link{Relation: OwnedBy, Kind: owner.Kind, Namespace: l.Namespace, Name: owner.Name})
	}
	return r.Spec.Cluster
}

func asEntry(run *v1alpha1.RunnerConfig) *v1alpha1.LogEntry {
	e := &v1alpha1.LogEntry{
		ID: string(run.UID), Operation: string(run.Spec.Operation), Run: run.Name, Summary: run.Spec.Summary, Origin: run.Spec.Origin,
		ApprovedBy: run.Status.ApprovedBy, StartedAt: run.Status.StartedAt, Result: cmp.Or(run.Status.Phase, v1alpha1.RunPending),
	}
	if run.Status.FinishedAt != nil {
		e.FinishedAt = *run.Status.FinishedAt
	}
	return e
}

// formerRun traces a run that only a log remembers, without knowing whose.
func (t *tracer) formerRun(ctx context.Context, name string) error {
	clusters, err := t.names(ctx, v1alpha1.ClusterLogKind)
	for _, cluster := range clusters {
		h, unread := t.history(ctx, t.Namespace, cluster)
		if err = errors.Join(err, unread); unread == nil && h.latest(Filter{Run: name}) != nil {
			t.MadeByLemnos = true
			t.run(ctx, Link{Kind: v1alpha1.RunnerConfigKind, Namespace: t.Namespace, Name: name}, cluster)
			return nil
		}
	}
	return cmp.Or(err, fmt.Errorf("the namespace %s has no RunnerConfig %s, and no log there has it", t.Namespace, name))
}

// logged returns the latest entry that matches, or nil.
func (t *tracer) logged(ctx context.Context, l *Link, cluster string, f Filter) *v1alpha1.LogEntry {
	h, err := t.history(ctx, l.Namespace, cluster)
	if err == nil {
		return h.latest(f)
	}
	if !apierrors.IsNotFound(err) {
		l.Gaps = append(l.Gaps, err.Error())
	}
	return nil
}
