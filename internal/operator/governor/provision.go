package governor

import (
	"cmp"
	"context"
	"maps"
	"slices"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/pack"
)

// provisioning is one attempt to leave a cluster with the admitted rights, and no others of Lemnos's.
type provisioning struct {
	cluster engine.RBAC
	scope   access.Scope
	// live and wanted are by the String of an object.
	live, wanted map[string]*access.Object
	// failed has the first error of each profile. Nothing more is given to one that has.
	failed map[string]error
}

// provision records the result of each profile, and returns the first error.
func (p *pass) provision(ctx context.Context, cluster engine.RBAC, scope access.Scope) error {
	live, unread := cluster.Provisioned(ctx, scope)
	work := provisioning{cluster, scope, map[string]*access.Object{}, map[string]*access.Object{}, map[string]error{}}
	objects := make([][]access.Object, len(p.admitted))
	for i, rights := range p.admitted {
		objects[i] = scope.Objects(rights)
		for j := range objects[i] {
			work.wanted[objects[i][j].String()] = &objects[i][j]
		}
	}
	for i := range live {
		work.revoke(ctx, &live[i])
	}
	// Anybody who may write Roles can make them too many to read, and the bindings are revoked all the same.
	if unread != nil {
		return unread
	}
	p.visited = true
	// Anybody can label a ServiceAccount, so what becomes of those holds up no revocation.
	accounts, err := cluster.Accounts(ctx, scope)
	for i := range accounts {
		if o := &accounts[i]; p.needs(o) {
			work.live[o.String()] = o
		} else {
			err = cmp.Or(err, cluster.Delete(ctx, o))
		}
	}
	p.status.Profiles = nil
	for i, rights := range p.admitted {
		if work.give(ctx, rights.Name, objects[i]); work.failed[rights.Name] == nil {
			p.status.Profiles = append(p.status.Profiles, accessv1.ProfileResult{Name: rights.Name, Digest: access.Digest(rights)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(work.failed)) {
		p.status.Profiles = append(p.status.Profiles, accessv1.ProfileResult{Name: name, Error: executor.Clip(work.failed[name].Error())})
		err = cmp.Or(err, work.failed[name])
	}
	return err
}

// needs reports whether a ServiceAccount of Lemnos's stays. Deleting one ends its pods'
// tokens, so it outlasts a refusal, and is never taken from a pack. One from before a rebuild
// of management stays too, since its profile may be yet to come back.
func (p *pass) needs(account *access.Object) bool {
	principal := accessv1.Principal{Kind: account.Kind, Namespace: account.Namespace, Name: account.Name}
	return len(pack.Owners(account)) > 0 || account.CreationTimestamp.Before(&p.stored.CreationTimestamp) ||
		slices.ContainsFunc(p.asking, func(profile *accessv1.RBACProfile) bool { return profile.Spec.Principal == principal })
}

// revoke deletes what is not wanted, and any binding that differs: its subject must not hold, even
// for a moment, the rules that its role is about to be given for another. A role that differs is
// put right at once, or else deleted, since its old rules may be beyond the ceiling.
func (w *provisioning) revoke(ctx context.Context, o *access.Object) {
	profile, ours := w.scope.ProfileOf(o)
	switch want := w.wanted[o.String()]; {
	case !ours || want != nil && o.GrantsAs(want):
		w.live[o.String()] = o
	case want != nil && !o.IsBinding() && w.failed[profile] == nil && w.cluster.Put(ctx, want) == nil:
		w.live[o.String()] = want
	default:
		if err := w.cluster.Delete(ctx, o); err != nil {
			w.failed[profile] = cmp.Or(w.failed[profile], err)
		}
	}
}

func (w *provisioning) give(ctx context.Context, profile string, objects []access.Object) {
	for i := range objects {
		want := &objects[i]
		// A further label could have a role aggregated into another.
		if have := w.live[want.String()]; w.failed[profile] != nil || have != nil && have.GrantsAs(want) && (want.Kind != access.ClusterRole || maps.Equal(have.Labels, want.Labels)) {
			continue
		}
		if err := w.cluster.Put(ctx, want); err != nil {
			w.failed[profile] = err
		}
	}
}
