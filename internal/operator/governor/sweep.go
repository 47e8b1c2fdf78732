package governor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/access/catalog"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/env"
)

// maxSwept bounds the bindings that a cluster can have turned into profiles.
const maxSwept = 200

// sweep marks the RBAC that a cluster had before its policy, and asks for a profile for each
// known component. That has the rights which the component has already, and is judged like any other.
func (p *pass) sweep(ctx context.Context, cluster engine.RBAC) error {
	if p.status.SweptAt != nil {
		return nil
	}
	all, err := cluster.All(ctx)
	if err != nil {
		return fmt.Errorf("sweep: %w", err)
	}
	marked, err := p.mark(ctx, cluster, all)
	if err != nil {
		return fmt.Errorf("sweep: %w", err)
	}
	known := func(principal accessv1.Principal) bool { return catalog.Recognize(principal) != "" }
	held, _ := access.Held(all, func(b *access.Object) bool { return foreign(b) && slices.ContainsFunc(b.Principals(), known) })
	held = slices.DeleteFunc(held, func(r access.Rights) bool {
		return !known(r.Principal) || slices.ContainsFunc(p.asking, func(profile *accessv1.RBACProfile) bool { return profile.Spec.Principal == r.Principal })
	})
	components := access.Merge(held[:min(len(held), maxSwept)])
	for _, rights := range components {
		if err := p.askFor(ctx, rights); err != nil {
			return fmt.Errorf("sweep: %w", err)
		}
	}
	p.status.SweptAt = new(metav1.Now())
	p.Events.Eventf(p.stored, nil, corev1.EventTypeNormal, "Swept", "Sweep", "%d roles and bindings were marked, and %d ServiceAccounts of known components found.", marked, len(components))
	return nil
}

func foreign(o *access.Object) bool {
	return !o.IsDefault() && o.Labels[v1alpha1.ManagedByLabel] != v1alpha1.ManagedBy
}

func (p *pass) mark(ctx context.Context, cluster engine.RBAC, all []access.Object) (marked int, _ error) {
	for i := range all {
		if o := &all[i]; foreign(o) && o.Annotations[access.OwnerAnnotation] != access.OwnerPreexisting {
			switch err := cluster.MarkPreexisting(ctx, o); {
			case err == nil:
				marked++
			case isRefusal(err):
				p.passOver("%v", err)
			default:
				return 0, err
			}
		}
	}
	return marked, nil
}

// askFor makes a profile that is the user's from then on, and so has no owner.
func (p *pass) askFor(ctx context.Context, rights access.Rights) error {
	name := strings.Join([]string{p.tc.Name, rights.Principal.Namespace, rights.Principal.Name}, ".")
	profile := &accessv1.RBACProfile{ObjectMeta: env.Meta(p.tc, p.tc.Namespace, name), Spec: rights.Spec()}
	profile.Labels[accessv1.ComponentLabel], profile.Spec.Clusters = catalog.Recognize(rights.Principal), []string{p.tc.Name}
	switch err := p.Client.Create(ctx, profile); {
	case isRefusal(err):
		p.passOver("the rights of the %s fit no RBACProfile: %v", rights.Principal, err)
	case err != nil && !apierrors.IsAlreadyExists(err):
		return fmt.Errorf("create the RBACProfile %s: %w", name, err)
	}
	return nil
}

// isRefusal holds for an error that is about one object, which must not keep its cluster from being enforced.
func isRefusal(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsConflict(err)
}

func (p *pass) passOver(format string, args ...any) {
	p.Events.Eventf(p.stored, nil, corev1.EventTypeWarning, "NotSwept", "Sweep", "%s", executor.Clip("The sweep goes on without this: "+fmt.Sprintf(format, args...)))
}
