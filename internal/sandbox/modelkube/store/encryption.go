package store

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/crypto/nacl/secretbox"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
)

// Key encrypts Secrets.
type Key struct {
	// Provider is secretbox or aescbc.
	Provider, Name string
	// Value is in base64.
	Value string
}

// seal is an encrypted Secret. The Store never decrypts one: it keeps the object
// too, and knows which key could.
type seal struct {
	// Prefix names the key, and Digest stands for its value.
	Prefix, Digest string
	stored         []byte
}

func (k Key) prefix() string { return "k8s:enc:" + k.Provider + ":v1:" + k.Name + ":" }

func (k Key) digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(k.Value))) }

// Check fails for a key that an API server would not start with.
func (k Key) Check() error {
	_, err := k.seal(nil)
	return err
}

func (k Key) seal(plain []byte) (seal, error) {
	key, err := base64.StdEncoding.DecodeString(k.Value)
	if err != nil {
		return seal{}, fmt.Errorf("%s key: %w", k.Provider, err)
	}
	encrypt := encryptSecretbox
	if k.Provider == "aescbc" {
		encrypt = encryptCBC
	}
	sealed, err := encrypt(key, plain)
	return seal{k.prefix(), k.digest(), append([]byte(k.prefix()), sealed...)}, err
}

func encryptSecretbox(key, plain []byte) ([]byte, error) {
	if len(key) != 32 {
		return nil, fmt.Errorf("a secretbox key has 32 bytes, not %d", len(key))
	}
	var nonce [24]byte
	_, _ = rand.Read(nonce[:]) // it never fails
	return secretbox.Seal(nonce[:], plain, &nonce, (*[32]byte)(key)), nil
}

func encryptCBC(key, plain []byte) ([]byte, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	padding := aes.BlockSize - len(plain)%aes.BlockSize
	out := slices.Concat(make([]byte, aes.BlockSize), plain, bytes.Repeat([]byte{byte(padding)}, padding))
	iv, body := out[:aes.BlockSize], out[aes.BlockSize:]
	_, _ = rand.Read(iv) // it never fails
	cipher.NewCBCEncrypter(block, iv).CryptBlocks(body, body)
	return out, nil
}

// Keyring is an API server's keys. The first one writes, and all of them read.
// An empty one writes plain text, which any can read.
type Keyring []Key

// Encrypt notes that an API server with these keys has just written object.
func (s *Store) Encrypt(object runtime.Object, keys Keyring) error {
	secret, ok := object.(*corev1.Secret)
	if !ok || len(keys) == 0 {
		return nil
	}
	plain, err := encode(secret)
	if err != nil {
		return err
	}
	sealed, err := keys[0].seal(plain)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seals[secret.UID] = sealed
	return nil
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
		with, sealed := s.seals[secret.GetUID()]
		switch {
		case !covered || !sealed:
		case slices.ContainsFunc(keys, func(k Key) bool { return k.prefix() == with.Prefix && k.digest() == with.Digest }):
		case slices.ContainsFunc(keys, func(k Key) bool { return k.prefix() == with.Prefix }):
			// This is how secretbox reports a wrong key.
			return apierrors.NewInternalError(errors.New("output array was not large enough for encryption"))
		default:
			return apierrors.NewInternalError(errors.New("no matching prefix found"))
		}
	}
	return nil
}
