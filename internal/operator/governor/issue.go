package governor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/trust"
	"lemnos.dev/lemnos/internal/signing"
)

// issue signs a new snapshot if the last says something else or has lived a third of its life,
// and returns when that is next due. It needs no way into the cluster, so that one which
// cannot be written still learns of a narrower ceiling.
func (p *pass) issue(ctx context.Context) (time.Duration, error) {
	if len(p.ceiling) == 0 {
		return p.Interval, nil
	}
	ring, err := trust.Ring(ctx, p.Env)
	if err != nil {
		return p.Interval, err
	}
	last, sound := p.last(ring)
	// To sign an empty one would take a good one from the agent, as after a rebuild of management.
	if !p.visited && !sound {
		return p.Interval, nil
	} else if !p.visited {
		p.owners = last.Owners
	}
	next, ttl := p.snapshot(), p.ceiling.TTL()
	omitted := next.Fit()
	next.Expires = last.Expires
	left := time.Until(last.Expires) - 2*ttl/3
	if spec := &p.stored.Spec; !sound || left <= 0 || access.Digest(next) != access.Digest(last) ||
		access.DocumentOf(spec).Signature.KeyID != ring.SignerID() || spec.Version < agentOf(p.tc).Snapshot {
		next.Expires, left = time.Now().Add(ttl).UTC().Truncate(time.Second), ttl/3
		if err := p.store(ctx, next, p.nextVersion(sound), ring); err != nil {
			return p.Interval, err
		}
	}
	if ring.SignerID() == "" && p.tc != nil {
		return left, condition.Stalled(packsv1.ReasonNoKey, "Management has no signing key, so the cluster is sent no snapshot, and nothing is enforced. To make one, run: lemnos pack key rotate")
	}
	if len(omitted) > 0 {
		return left, condition.Stalled(v1alpha1.ReasonInvalidSpec, "These profiles are provisioned, and too large for the snapshot, so its answers leave them out: %s.", strings.Join(omitted, ", "))
	}
	return left, nil
}

// last returns the stored snapshot, if it is one of Lemnos's own. Nothing else may find its way into a signed one.
func (p *pass) last(ring signing.Ring) (access.Snapshot, bool) {
	s, err := access.Open(access.DocumentOf(&p.stored.Spec), p.key.String(), ring.Trusted())
	if ring.SignerID() == "" {
		s, err = access.ParseSnapshot(p.stored.Spec.Payload)
	}
	return s, err == nil
}

// snapshot has the profiles that are both admitted and known to be provisioned.
func (p *pass) snapshot() access.Snapshot {
	s := access.Snapshot{Format: access.Format, Mode: accessv1.ModeAudit, Policies: p.ceiling.Names(), Ceiling: access.Digest(p.ceiling), Owners: p.owners}
	var strict bool
	if strict, s.Exempt = p.ceiling.Enforcement(); strict && p.status.SweptAt != nil {
		s.Mode = accessv1.ModeStrict
	}
	for _, rights := range p.admitted {
		if slices.Contains(p.status.Profiles, accessv1.ProfileResult{Name: rights.Name, Digest: access.Digest(rights)}) {
			s.Profiles = append(s.Profiles, rights)
		}
	}
	return s
}

// nextVersion is kept growing by the clock on a rebuilt management cluster, and by the agent's word when the clock is behind.
func (p *pass) nextVersion(sound bool) int64 {
	last := p.stored.Spec.Version
	// One that nobody has signed must not use up the versions that an agent takes.
	if !sound && last > protocol.MaxSequence/2 {
		last = 0
	}
	return max(time.Now().Unix(), last+1, agentOf(p.tc).Snapshot+1)
}

func (p *pass) store(ctx context.Context, s access.Snapshot, version int64, ring signing.Ring) error {
	payload, err := s.Payload()
	if err != nil {
		return condition.Stalled(v1alpha1.ReasonInvalidSpec, "The cluster can be sent no snapshot, since %v.", err)
	}
	next := p.stored.DeepCopy()
	next.Spec = accessv1.PermissionSnapshotSpec{
		Subject: p.key.String(), Version: version, Mode: s.Mode, Expires: &metav1.Time{Time: s.Expires}, Payload: payload,
	}
	if signature, err := ring.Sign(access.DocumentOf(&next.Spec).Statement()); err == nil {
		next.Spec.Signature = new(packsv1.Signature(signature))
	}
	if err := p.Client.Update(ctx, next); err != nil {
		return fmt.Errorf("write the PermissionSnapshot: %w", err)
	}
	p.stored = next
	return nil
}
