package store

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Key stands for a key that encrypts Secrets. Nothing is really encrypted: the
// Store only remembers which key wrote each Secret.
type Key struct{ Name, Digest string }

// NewKey returns the key with this name and value.
func NewKey(name, value string) Key {
	return Key{name, fmt.Sprintf("%x", sha256.Sum256([]byte(value)))}
}

// Keyring is an API server's keys. The first one writes, and all of them read.
// An empty one writes plain text, which any can read.
type Keyring []Key

// Encrypt notes that an API server with these keys has just written object.
func (s *Store) Encrypt(object runtime.Object, keys Keyring) {
	secret, ok := object.(*corev1.Secret)
	if !ok || len(keys) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seals == nil {
		s.seals = map[types.UID]Key{}
	}
	s.seals[secret.UID] = keys[0]
}

// Decrypt fails if req covers a Secret that keys cannot read. Without a name it
// covers a namespace, or all of them, whatever selector the request has.
func (s *Store) Decrypt(req Request, keys Keyring) error {
	if req.Kind != KindOf[*corev1.Secret]() {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, secret := range s.tables[req.Kind.table] {
		covered := (req.Namespace == "" || req.Namespace == secret.GetNamespace()) && (req.Name == "" || req.Name == secret.GetName())
		key, sealed := s.seals[secret.GetUID()]
		switch {
		case !covered || !sealed || slices.Contains(keys, key):
		case slices.ContainsFunc(keys, func(k Key) bool { return k.Name == key.Name }):
			// This is how secretbox reports a wrong key.
			return apierrors.NewInternalError(errors.New("output array was not large enough for encryption"))
		default:
			return apierrors.NewInternalError(errors.New("no matching prefix found"))
		}
	}
	return nil
}
