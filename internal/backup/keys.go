package backup

import (
	"errors"
	"fmt"
	"strings"

	"filippo.io/age"
)

// CheckRecipient refuses text that is not one age public key. Its error does not
// quote the text, which may be a private key given by mistake.
func CheckRecipient(text string) error {
	_, err := parseRecipient(text)
	return err
}

func parseRecipient(text string) (age.Recipient, error) {
	if r, err := age.ParseX25519Recipient(text); err == nil {
		return r, nil
	}
	if r, err := age.ParseHybridRecipient(text); err == nil {
		return r, nil
	}
	return nil, errors.New(`not an age public key, which starts with "age1"; SSH keys and plugins are not supported`)
}

// recipients returns nothing for a repository that is not encrypted.
func (r *Repository) recipients() ([]age.Recipient, error) {
	switch {
	case len(r.Recipients) == 0 && !r.Unencrypted:
		return nil, ErrNoRecipients
	case len(r.Recipients) > 0 && r.Unencrypted:
		return nil, errors.New("a backup cannot both have recipients and be unencrypted")
	}
	var parsed []age.Recipient
	for i, text := range r.Recipients {
		recipient, err := parseRecipient(text)
		if err != nil {
			return nil, fmt.Errorf("recipient %d: %w", i+1, err)
		}
		parsed = append(parsed, recipient)
	}
	return parsed, nil
}

// ParseIdentities finds the age private keys in a key file. It passes over all
// else, since a file that is shared with sops may hold keys for plugins too.
func ParseIdentities(text string) (identities []age.Identity) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if parsed, err := age.ParseIdentities(strings.NewReader(word)); err == nil {
				identities = append(identities, parsed...)
			}
		}
	}
	return identities
}
