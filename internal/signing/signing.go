// Package signing holds management's Ed25519 keys, and what they sign.
//
// One key signs. Earlier ones stay trusted until they are taken out, so that a
// rotation breaks nothing. With no key, nothing is trusted.
package signing

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
)

// ErrUntrusted is wrapped by every failure to verify.
var ErrUntrusted = errors.New("not trusted")

// domain keeps a signature from serving any other purpose, and is the version of the format.
const domain = "lemnos.dev/signature/v1"

// Statement is what a signature vouches for, together with the ID of its key.
type Statement struct {
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Digest  string `json:"digest"`
}

// Signature is over a Statement.
type Signature struct {
	KeyID string `json:"keyID"`
	Value []byte `json:"value"`
}

// message gives each field its length, so that no two statements share one.
func (s Statement) message(keyID string) (message []byte) {
	for _, field := range []string{domain, s.Kind, s.Name, s.Version, s.Digest, keyID} {
		message = append(binary.BigEndian.AppendUint64(message, uint64(len(field))), field...)
	}
	return message
}

// KeyID names a key by its content.
func KeyID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return fmt.Sprintf("%x", sum[:8])
}

// Trusted are the keys whose signatures count.
type Trusted []ed25519.PublicKey

// Verify returns nil if one of the keys has signed the statement.
func (t Trusted) Verify(s Statement, signature Signature) error {
	if len(t) == 0 {
		return fmt.Errorf("%w: there is no key", ErrUntrusted)
	}
	for _, key := range t {
		switch {
		case len(key) != ed25519.PublicKeySize || KeyID(key) != signature.KeyID:
		case ed25519.Verify(key, s.message(signature.KeyID), signature.Value):
			return nil
		default:
			return fmt.Errorf("%w: the signature does not match", ErrUntrusted)
		}
	}
	return fmt.Errorf("%w: it is signed by the unknown key %.32q", ErrUntrusted, signature.KeyID)
}
