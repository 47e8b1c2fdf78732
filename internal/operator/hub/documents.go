package hub

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/signing"
)

// sent is the last document of a kind on a stream.
type sent struct {
	sequence int64
	keyID    string
	payload  [sha256.Size]byte
}

// send signs and posts a document, unless the agent takes none of its kind, it says
// nothing new, or there is no key.
func (s *session) send(ring signing.Ring, kind string, payload []byte) (err error) {
	last, hello := s.sent[kind], s.hello.Load()
	next := sent{last.sequence, ring.SignerID(), sha256.Sum256(payload)}
	if next == last || next.keyID == "" || !slices.Contains(hello.GetCapabilities(), kind) {
		return nil
	}
	// Nothing on management has to remember a sequence. The clock keeps it growing for
	// an agent that has lost its own, and the agent's does when the clock is behind.
	next.sequence = max(time.Now().UnixMicro(), last.sequence+1, hello.GetSequences()[kind]+1)
	d := signing.Document{Kind: kind, Subject: s.cluster.String(), Sequence: next.sequence, Payload: payload}
	if d.Signature, err = ring.Sign(d.Statement()); err != nil {
		return fmt.Errorf("sign the %s: %w", kind, err)
	}
	return s.forward(d)
}

// forward posts a document that is signed, unless it was the last of its kind.
func (s *session) forward(d signing.Document) error {
	next, down := sent{d.Sequence, d.Signature.KeyID, sha256.Sum256(d.Payload)}, protocol.ToWire(d)
	if size := proto.Size(down); size > protocol.MaxDown {
		return fmt.Errorf("the %s has %d bytes, and the limit is %d", d.Kind, size, protocol.MaxDown)
	} else if next != s.sent[d.Kind] {
		s.sent[d.Kind] = next
		s.post(down)
	}
	return nil
}

// sendSnapshot passes on what the access controllers have signed. Judging it is the agent's job.
func (h *hub) sendSnapshot(ctx context.Context, s *session) error {
	var stored accessv1.PermissionSnapshot
	if err := h.Cache.Get(ctx, s.cluster, &stored, client.UnsafeDisableDeepCopy); err != nil || stored.Spec.Signature == nil {
		return client.IgnoreNotFound(err)
	}
	d, hello := access.DocumentOf(&stored.Spec), s.hello.Load()
	// To send the one that the agent came with would be a replay.
	if !slices.Contains(hello.GetCapabilities(), d.Kind) || s.sent[d.Kind] == (sent{}) && d.Sequence == hello.GetSequences()[d.Kind] {
		return nil
	}
	return s.forward(d)
}

func (h *hub) sendPacks(ctx context.Context, s *session, installed []packsv1.PackInstalled) error {
	var all packsv1.ClusterPackList
	if err := h.Cache.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the ClusterPacks: %w", err)
	}
	var list protocol.PackList
	for i := range installed {
		list.Packs = append(list.Packs, versionsOf(&installed[i], all.Items)...)
	}
	return s.send(h.keys.Load().ring, protocol.PackListKind, list.Payload())
}

// versionsOf lists the version that a cluster should have, and then those that it has.
func versionsOf(installed *packsv1.PackInstalled, all []packsv1.ClusterPack) (versions []protocol.Pack) {
	add := func(version, digest string) {
		if slices.ContainsFunc(versions, func(p protocol.Pack) bool { return p.Digest == digest }) {
			return
		}
		p := protocol.Pack{Name: installed.Spec.Name, Version: version, Digest: digest}
		var signer string
		for i := range all {
			c := &all[i]
			if c.Spec.Digest != digest {
				continue
			}
			// A copy under another name brings no artifact back. Of several that are signed, the choice must not depend on their order.
			if p.Revoked = p.Revoked || c.Spec.Revoked; c.Status.Signature != nil && c.Spec.Name == p.Name && c.Spec.Version == version &&
				signer != installed.Spec.Pack && (c.Name > signer || c.Name == installed.Spec.Pack) {
				p.Signature, signer = signing.Signature(*c.Status.Signature), c.Name
			}
		}
		versions = append(versions, p)
	}
	if i := slices.IndexFunc(all, func(c packsv1.ClusterPack) bool { return c.Name == installed.Spec.Pack }); i >= 0 {
		add(all[i].Spec.Version, all[i].Spec.Digest)
	}
	if r := installed.Status.Unfinished; r != nil {
		add(r.Version, r.Digest)
	}
	if r := installed.Status.Revisions; len(r) > 0 {
		add(r[0].Version, r[0].Digest)
	}
	return versions
}
