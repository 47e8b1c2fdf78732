package agent

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/signing"
)

// verify judges a pack by the version that the cluster has, or else by the one that it should have.
func verify(listed []protocol.Pack, record pack.Record, trusted signing.Trusted) (metav1.Condition, *packsv1.VerifiedPack) {
	p := listed[0]
	for _, other := range listed {
		// A revoked version is still in the cluster for as long as its successor is unfinished.
		begun := record.Unfinished != nil && record.Unfinished.Digest == other.Digest
		if current := len(record.Revisions) > 0 && record.Revisions[0].Digest == other.Digest; !p.Revoked && (current || begun) || current && other.Revoked {
			p = other
		}
	}
	refused := func(reason, format string, args ...any) (metav1.Condition, *packsv1.VerifiedPack) {
		return verdict(v1alpha1.ConditionReady, false, reason, "%s %s %s", p.Name, p.Version, fmt.Sprintf(format, args...)), nil
	}
	switch err := trusted.Verify(pack.Statement(p.Name, p.Version, p.Digest), p.Signature); {
	case p.Revoked:
		return refused(packsv1.ReasonRevoked, "is revoked. What it has installed keeps running until another version is delivered.")
	case p.Signature.KeyID == "":
		return refused(packsv1.ReasonUntrusted, "has no signed ClusterPack.")
	case err != nil:
		return refused(packsv1.ReasonUntrusted, "is %v.", err)
	case !record.Has(p.Digest):
		return refused(packsv1.ReasonNotInstalled, "is listed, and the cluster's record has another version, an unfinished one or none.")
	}
	return verdict(v1alpha1.ConditionReady, true, packsv1.ReasonVerified, "%s %s is installed, and signed by the key %s.", p.Name, p.Version, p.Signature.KeyID),
		&packsv1.VerifiedPack{Version: p.Version, Digest: p.Digest, KeyID: p.Signature.KeyID}
}

// keepReceipts keeps one for each pack of the last good list, and returns the condition PacksVerified.
func (a *agent) keepReceipts(ctx context.Context, records map[string]pack.Record, trusted signing.Trusted) (metav1.Condition, error) {
	sum := verdict(packsv1.ConditionPacksVerified, true, packsv1.ReasonVerified, "Each pack that management lists is installed and signed.")
	h, _ := a.documents.of(protocol.PackListKind)
	if h.Good.Sequence == 0 {
		return verdict(sum.Type, false, packsv1.ReasonNoKey, "No list of packs has been accepted."), nil
	}
	list, err := protocol.ParsePackList(h.Good.Payload)
	if err != nil {
		return verdict(sum.Type, false, packsv1.ReasonMalformed, "The stored list of packs cannot be read: %v.", err), nil
	}
	var all packsv1.PackReceiptList
	if err := a.client.List(ctx, &all, client.InNamespace(protocol.Namespace)); err != nil {
		return sum, fmt.Errorf("list the PackReceipts: %w", err)
	}
	stale := map[string]packsv1.PackReceipt{}
	for _, r := range all.Items {
		stale[r.Name] = r
	}
	for i, p := range list.Packs {
		versions := slices.DeleteFunc(slices.Clone(list.Packs), func(other protocol.Pack) bool { return other.Name != p.Name })
		if slices.ContainsFunc(list.Packs[:i], func(other protocol.Pack) bool { return other.Name == p.Name }) {
			continue
		}
		ready, verified := verify(versions, records[p.Name], trusted)
		receipt := stale[p.Name]
		receipt.Namespace, receipt.Name = protocol.Namespace, p.Name
		if err := a.writeReceipt(ctx, &receipt, ready, verified); err != nil {
			return sum, err
		}
		delete(stale, p.Name)
		// A pack that is on its way hides none that is revoked or untrusted.
		if verified == nil && (sum.Status == metav1.ConditionTrue || sum.Reason == packsv1.ReasonNotInstalled) {
			sum = verdict(sum.Type, false, ready.Reason, "%s", ready.Message)
		}
	}
	for name, receipt := range stale {
		if err := a.client.Delete(ctx, &receipt); client.IgnoreNotFound(err) != nil {
			return sum, fmt.Errorf("delete the PackReceipt %s: %w", name, err)
		}
	}
	return sum, nil
}

func (a *agent) writeReceipt(ctx context.Context, r *packsv1.PackReceipt, ready metav1.Condition, verified *packsv1.VerifiedPack) (err error) {
	before := r.Status.DeepCopy()
	if verified != nil {
		r.Status.Verified = verified
	}
	news := meta.SetStatusCondition(&r.Status.Conditions, ready)
	meta.SetStatusCondition(&r.Status.Conditions, a.documents.accepted(protocol.PackListKind))
	switch {
	case r.ResourceVersion == "":
		err = a.client.Create(ctx, r)
	case !equality.Semantic.DeepEqual(before, &r.Status):
		err = a.client.Update(ctx, r)
	}
	if err != nil {
		return fmt.Errorf("write the PackReceipt %s: %w", r.Name, err)
	}
	if news && ready.Reason != packsv1.ReasonNotInstalled {
		a.audit("Pack"+ready.Reason, r.Name, ready.Message)
	}
	return nil
}
