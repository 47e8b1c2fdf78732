package backup

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"golang.org/x/crypto/nacl/secretbox"

	"lemnos.dev/lemnos/internal/secrets"
)

// SecretsCheck says whether a cluster could read the Kubernetes Secrets in a database.
type SecretsCheck struct {
	// Checked is set if the secrets decrypted at least one. Skipped says why if not.
	Checked bool   `json:"checked"`
	Skipped string `json:"skipped,omitempty"`

	Total     int `json:"total"`
	Decrypted int `json:"decrypted"`
	// Unreadable counts those that need another key, although some decrypted. The
	// rest are in plain text, or encrypted by other means than Talos's.
	Unreadable int `json:"unreadable"`
}

// What the API server puts before a Secret, with the names that Talos gives its keys.
const (
	encryptedPrefix = "k8s:enc:"
	secretboxPrefix = encryptedPrefix + "secretbox:v1:key2:"
	aescbcPrefix    = encryptedPrefix + "aescbc:v1:key1:"
)

// reading is what came of trying to read a stored value.
type reading uint8

const (
	notASecret reading = iota
	plainText
	decrypted
	otherProvider
	needsSecretbox
	needsAESCBC
)

type keyring struct{ secretbox, aescbc []byte }

func keyringOf(bundle *secrets.Bundle) (keys keyring) {
	if bundle != nil {
		// A key that does not decode opens nothing, which is then reported.
		keys.secretbox, _ = base64.StdEncoding.DecodeString(bundle.Machinery().Secrets.SecretboxEncryptionSecret)
		keys.aescbc, _ = base64.StdEncoding.DecodeString(bundle.Machinery().Secrets.AESCBCEncryptionSecret)
	}
	return keys
}

func (k keyring) read(stored []byte) reading {
	if box, ok := bytes.CutPrefix(stored, []byte(secretboxPrefix)); ok {
		if opensSecretbox(k.secretbox, box) {
			return decrypted
		}
		return needsSecretbox
	}
	if blocks, ok := bytes.CutPrefix(stored, []byte(aescbcPrefix)); ok {
		if opensAESCBC(k.aescbc, blocks) {
			return decrypted
		}
		return needsAESCBC
	}
	if bytes.HasPrefix(stored, []byte(encryptedPrefix)) {
		return otherProvider
	}
	return plainText
}

func opensSecretbox(key, box []byte) bool {
	const nonceSize = 24
	if len(key) != 32 || len(box) < nonceSize {
		return false
	}
	_, ok := secretbox.Open(nil, box[nonceSize:], (*[nonceSize]byte)(box), (*[32]byte)(key))
	return ok
}

// opensAESCBC judges by the result, since the mode has no authentication.
func opensAESCBC(key, blocks []byte) bool {
	block, err := aes.NewCipher(key)
	if err != nil || len(blocks) < 2*aes.BlockSize || len(blocks)%aes.BlockSize != 0 {
		return false
	}
	plain := make([]byte, len(blocks)-aes.BlockSize)
	cipher.NewCBCDecrypter(block, blocks[:aes.BlockSize]).CryptBlocks(plain, blocks[aes.BlockSize:])
	padding := plain[len(plain)-1]
	plain, padded := bytes.CutSuffix(plain, bytes.Repeat([]byte{padding}, int(padding)))
	return padded && padding >= 1 && padding <= aes.BlockSize && (bytes.HasPrefix(plain, protobufMagic) || json.Valid(plain))
}

// judgeSecrets fails only if no Secret decrypts. A cluster can hold a few that it
// could not read either, and those must not stand in the way of its restore.
func judgeSecrets(count map[reading]int, haveKeys bool) (SecretsCheck, error) {
	unreadable := count[needsSecretbox] + count[needsAESCBC]
	check := SecretsCheck{Total: count[plainText] + count[decrypted] + count[otherProvider] + unreadable, Decrypted: count[decrypted]}
	switch {
	case check.Total == 0:
		check.Skipped = "the database holds no Secret"
	case !haveKeys:
		check.Skipped = "the cluster's secrets are not at hand"
	case check.Decrypted > 0:
		check.Checked, check.Unreadable = true, unreadable
	case count[needsSecretbox] > 0:
		return check, fmt.Errorf("%w: they were written with another secretboxencryptionsecret", ErrWrongSecrets)
	case count[needsAESCBC] > 0:
		return check, fmt.Errorf("%w: they were written with another aescbcencryptionsecret", ErrWrongSecrets)
	case count[otherProvider] > 0:
		check.Skipped = "the Secrets are encrypted by other means than Talos's keys"
	default:
		check.Skipped = "the Secrets are not encrypted"
	}
	return check, nil
}
