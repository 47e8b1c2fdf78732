package signing

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The Secret in the manager's namespace that holds the Ring, and its entries.
const (
	SecretName = "lemnos-signing-keys"
	// SignerEntry is a private key in PKCS #8, as `openssl genpkey -algorithm ed25519` writes it.
	SignerEntry = "signing.key"
	// EarlierEntry is any number of public keys.
	EarlierEntry = "trusted.pem"
)

// Ring is management's keys. The zero value has none.
type Ring struct {
	signer  ed25519.PrivateKey
	earlier Trusted
}

// ParseRing reads the entries of the Secret. Its errors quote none of them.
func ParseRing(entries map[string][]byte) (r Ring, err error) {
	if r.earlier, err = ParseTrusted(entries[EarlierEntry]); err != nil {
		return Ring{}, fmt.Errorf("%s: %w", EarlierEntry, err)
	}
	if len(entries[SignerEntry]) == 0 {
		return r, nil
	}
	if block, _ := pem.Decode(entries[SignerEntry]); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // A failure leaves no key.
		r.signer, _ = key.(ed25519.PrivateKey)
	}
	if r.signer == nil {
		return Ring{}, fmt.Errorf("%s is not an Ed25519 private key in PEM", SignerEntry)
	}
	return r, nil
}

// Entries is the inverse of ParseRing.
func (r Ring) Entries() map[string][]byte {
	entries := map[string][]byte{EarlierEntry: r.earlier.PEM()}
	if r.signer != nil {
		der, _ := x509.MarshalPKCS8PrivateKey(r.signer) // It knows the type.
		entries[SignerEntry] = pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})
	}
	return entries
}

// Format keeps the private key out of logs.
func (r Ring) Format(f fmt.State, _ rune) { fmt.Fprintf(f, "ring(%s)", r.SignerID()) }

// SignerID is empty if no key signs.
func (r Ring) SignerID() string {
	if r.signer == nil {
		return ""
	}
	return KeyID(r.Trusted()[0])
}

// Trusted returns the public keys, the signer's first.
func (r Ring) Trusted() Trusted {
	if r.signer == nil {
		return r.earlier
	}
	public, _ := r.signer.Public().(ed25519.PublicKey)
	return append(Trusted{public}, r.earlier...)
}

// ErrNoKey is the failure to sign without one.
var ErrNoKey = errors.New("there is no signing key")

// Sign signs with the newest key.
func (r Ring) Sign(s Statement) (Signature, error) {
	if r.signer == nil {
		return Signature{}, ErrNoKey
	}
	return Signature{KeyID: r.SignerID(), Value: ed25519.Sign(r.signer, s.message(r.SignerID()))}, nil
}

// Rotate returns a ring with a new signer. Of the old one it keeps only the public key.
func (r Ring) Rotate() Ring {
	_, signer, _ := ed25519.GenerateKey(nil) // The system's generator never fails.
	return Ring{signer: signer, earlier: r.Trusted()}
}

// Distrust returns a ring without one of the earlier keys.
func (r Ring) Distrust(id string) (Ring, error) {
	left := slices.DeleteFunc(slices.Clone(r.earlier), func(key ed25519.PublicKey) bool { return KeyID(key) == id })
	switch {
	case id == r.SignerID():
		return r, fmt.Errorf("the key %s is the one that signs; rotate first", id)
	case len(left) == len(r.earlier):
		return r, fmt.Errorf("no key has the ID %q", id)
	}
	return Ring{signer: r.signer, earlier: left}, nil
}

// ParseTrusted reads public keys in PEM.
func ParseTrusted(text []byte) (t Trusted, err error) {
	for strings.TrimSpace(string(text)) != "" {
		var (
			block  *pem.Block
			public ed25519.PublicKey
		)
		if block, text = pem.Decode(text); block != nil {
			key, _ := x509.ParsePKIXPublicKey(block.Bytes) // A failure leaves no key.
			public, _ = key.(ed25519.PublicKey)
		}
		if public == nil {
			return nil, fmt.Errorf("key %d is not an Ed25519 public key in PEM", len(t)+1)
		}
		t = append(t, public)
	}
	return t, nil
}

// PEM is the inverse of ParseTrusted.
func (t Trusted) PEM() (text []byte) {
	for _, key := range t {
		der, _ := x509.MarshalPKIXPublicKey(key) // It knows the type.
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})...)
	}
	return text
}
