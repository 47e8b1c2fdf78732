package protocol

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/signing"
)

const (
	// PackListKind is the kind of the document that holds a PackList.
	PackListKind = "PackList"
	// PackListFormat is the version of its payload.
	PackListFormat = 1
)

// PackList is what a cluster should have. A pack is in it twice while it is upgraded, the wanted version first.
type PackList struct {
	Format int    `json:"format"`
	Packs  []Pack `json:"packs,omitempty"`
}

// Pack is one version of a pack.
type Pack struct {
	Name      string            `json:"name"`
	Version   string            `json:"version"`
	Digest    string            `json:"digest"`
	Signature signing.Signature `json:"signature,omitzero"`
	Revoked   bool              `json:"revoked,omitempty"`
}

// Payload is the inverse of ParsePackList.
func (l PackList) Payload() []byte {
	l.Format = PackListFormat
	payload, _ := json.Marshal(l) // It holds only plain data.
	return payload
}

// ParsePackList reads the payload of a document.
func ParsePackList(payload []byte) (l PackList, err error) {
	switch err := json.Unmarshal(payload, &l); {
	case l.Format > PackListFormat:
		return PackList{}, fmt.Errorf("it has format %d, and this agent reads up to %d", l.Format, PackListFormat)
	case err != nil || l.Format < 1:
		return PackList{}, errors.New("it is not a list of packs")
	}
	for _, p := range l.Packs {
		if len(validation.IsDNS1123Label(p.Name)) > 0 {
			return PackList{}, fmt.Errorf("%.64q is not the name of a pack", p.Name)
		}
	}
	return l, nil
}

// ToWire is the inverse of FromWire.
func ToWire(d signing.Document) *wire.Down {
	return &wire.Down{Body: &wire.Down_Document{Document: &wire.Document{
		Kind: d.Kind, Subject: d.Subject, Sequence: d.Sequence, Payload: d.Payload, KeyId: d.Signature.KeyID, Signature: d.Signature.Value,
	}}}
}

// FromWire returns a document that has yet to be verified.
func FromWire(d *wire.Document) signing.Document {
	return signing.Document{
		Kind: d.GetKind(), Subject: d.GetSubject(), Sequence: d.GetSequence(), Payload: d.GetPayload(),
		Signature: signing.Signature{KeyID: d.GetKeyId(), Value: d.GetSignature()},
	}
}
