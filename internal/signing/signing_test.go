package signing_test

import (
	"crypto/ed25519"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/signing"
)

var statement = signing.Statement{Kind: "ClusterPack", Name: "cilium", Version: "1.0", Digest: "sha256:00"}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestASignatureCoversEveryField(t *testing.T) {
	ring := signing.Ring{}.Rotate().Rotate()
	signature, err := ring.Sign(statement)
	ok(t, err)
	ok(t, ring.Trusted().Verify(statement, signature))

	for name, change := range map[string]func(*signing.Statement, *signing.Signature){
		"kind":       func(s *signing.Statement, _ *signing.Signature) { s.Kind = "Other" },
		"name":       func(s *signing.Statement, _ *signing.Signature) { s.Name = "other" },
		"version":    func(s *signing.Statement, _ *signing.Signature) { s.Version = "1.1" },
		"digest":     func(s *signing.Statement, _ *signing.Signature) { s.Digest = "sha256:01" },
		"a boundary": func(s *signing.Statement, _ *signing.Signature) { s.Name, s.Version = "cilium1", ".0" },
		"key ID":     func(_ *signing.Statement, s *signing.Signature) { s.KeyID = signing.KeyID(ring.Trusted()[1]) },
		"no value":   func(_ *signing.Statement, s *signing.Signature) { s.Value = nil },
	} {
		other, forged := statement, signature
		if change(&other, &forged); !errors.Is(ring.Trusted().Verify(other, forged), signing.ErrUntrusted) {
			t.Errorf("%s: it is trusted", name)
		}
	}
}

func TestWithNoKeyNothingIsTrusted(t *testing.T) {
	ring, err := signing.ParseRing(nil)
	ok(t, err)
	if _, err := ring.Sign(statement); !errors.Is(err, signing.ErrNoKey) {
		t.Errorf("signing: %v", err)
	}
	if err := ring.Trusted().Verify(statement, signing.Signature{}); !errors.Is(err, signing.ErrUntrusted) {
		t.Errorf("verifying: %v", err)
	}
}

func TestAnEarlierKeyCountsUntilItIsDistrusted(t *testing.T) {
	first := signing.Ring{}.Rotate()
	signature, err := first.Sign(statement)
	ok(t, err)
	second, err := signing.ParseRing(first.Rotate().Entries())
	ok(t, err)
	ok(t, second.Trusted().Verify(statement, signature))

	if _, err := second.Distrust(second.SignerID()); err == nil {
		t.Error("the signer was distrusted")
	}
	third, err := second.Distrust(first.SignerID())
	ok(t, err)
	if third.Trusted().Verify(statement, signature) == nil || third.SignerID() != second.SignerID() {
		t.Errorf("%v still trusts %v", third, first)
	}
}

func TestDamagedKeysAreRefusedAndNotQuoted(t *testing.T) {
	good := signing.Ring{}.Rotate().Entries()
	for name, entries := range map[string]map[string][]byte{
		"not PEM":              {signing.SignerEntry: []byte("s3cr3t")},
		"a private key public": {signing.EarlierEntry: good[signing.SignerEntry]},
		"trailing text":        {signing.EarlierEntry: append(signing.Ring{}.Rotate().Trusted().PEM(), "s3cr3t"...)},
	} {
		if _, err := signing.ParseRing(entries); err == nil || strings.Contains(err.Error(), "s3cr3t") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// The message is built by hand here, since signatures that users have stored must go on verifying.
func TestTheFormatOfWhatIsSigned(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public, _ := key.Public().(ed25519.PublicKey)
	var message strings.Builder
	for _, field := range []string{"lemnos.dev/signature/v1", "ClusterPack", "cilium", "1.0", "sha256:00", "139e3940e64b5491"} {
		fmt.Fprintf(&message, "%016x%x", len(field), field)
	}
	raw, err := hex.DecodeString(message.String())
	ok(t, err)
	ok(t, signing.Trusted{public}.Verify(statement, signing.Signature{KeyID: "139e3940e64b5491", Value: ed25519.Sign(key, raw)}))
}
