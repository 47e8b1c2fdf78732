package agent

import (
	"strings"
	"testing"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/signing"
)

func TestAPackIsJudgedByWhatTheClusterHas(t *testing.T) {
	ring := signing.Ring{}.Rotate()
	listed := func(by signing.Ring, version string, revoked bool) protocol.Pack {
		signature, _ := by.Sign(pack.Statement("web", version, "d"+version))
		return protocol.Pack{Name: "web", Version: version, Digest: "d" + version, Signature: signature, Revoked: revoked}
	}
	one, two, altered := listed(ring, "1", false), listed(ring, "2", false), listed(ring, "2", false)
	altered.Digest = "d1"
	hasOne := pack.Record{Revisions: []packsv1.Revision{{Digest: "d1"}}}
	upgrading := pack.Record{Revisions: hasOne.Revisions, Unfinished: &packsv1.Revision{Digest: "d2"}}
	for name, c := range map[string]struct {
		listed []protocol.Pack
		record pack.Record
		want   string
	}{
		"installed":                {[]protocol.Pack{one}, hasOne, "Verified: web 1"},
		"an upgrade is due":        {[]protocol.Pack{two, one}, hasOne, "Verified: web 1"},
		"an upgrade has begun":     {[]protocol.Pack{two, one}, upgrading, "NotInstalled"},
		"leaving a revoked one":    {[]protocol.Pack{two, listed(ring, "1", true)}, upgrading, "Revoked: web 1"},
		"no record":                {[]protocol.Pack{one}, pack.Record{}, "NotInstalled: web 1"},
		"another version":          {[]protocol.Pack{two}, hasOne, "NotInstalled: web 2"},
		"another key":              {[]protocol.Pack{listed(signing.Ring{}.Rotate(), "1", false)}, hasOne, "Untrusted: web 1 is not trusted: it is signed by the unknown key"},
		"another pack's signature": {[]protocol.Pack{altered}, hasOne, "Untrusted: web 2 is not trusted: the signature does not match"},
		"no signature":             {[]protocol.Pack{listed(signing.Ring{}, "1", false)}, hasOne, "Untrusted: web 1 has no signed"},
	} {
		t.Run(name, func(t *testing.T) {
			ready, verified := verify(c.listed, c.record, ring.Trusted())
			if got := ready.Reason + ": " + ready.Message; !strings.HasPrefix(got, c.want) || (verified != nil) != (ready.Reason == packsv1.ReasonVerified) {
				t.Errorf("got %q and %v, want %q", got, verified, c.want)
			}
		})
	}
}
