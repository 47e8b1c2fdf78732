package access

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"time"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/gzipped"
	"lemnos.dev/lemnos/internal/signing"
)

const (
	// Format is the version of a snapshot's payload.
	Format = 1
	// maxPayload fits a message to an agent, and maxUnpacked its memory.
	maxPayload, maxUnpacked = 600 << 10, 4 << 20
)

// Snapshot is the payload of a PermissionSnapshot.
type Snapshot struct {
	Format  int       `json:"format"`
	Expires time.Time `json:"expires"`
	// Mode is strict once a policy is, and the cluster has been swept.
	Mode accessv1.Mode `json:"mode"`
	// Policies govern the cluster, and Ceiling is their Digest.
	Policies []string `json:"policies"`
	Ceiling  string   `json:"ceiling"`
	// Owners are the users as which Lemnos writes, beside its usual one.
	Owners   []string             `json:"owners,omitempty"`
	Exempt   []accessv1.Principal `json:"exempt,omitempty"`
	Profiles []Rights             `json:"profiles,omitempty"`
}

// Payload is the inverse of ParseSnapshot.
func (s Snapshot) Payload() ([]byte, error) {
	text, packed, err := s.encode()
	if len(text) > maxUnpacked || len(packed) > maxPayload {
		return nil, fmt.Errorf("it takes %d KiB, and %d KiB compressed; the limits are %d and %d", len(text)>>10, len(packed)>>10, maxUnpacked>>10, maxPayload>>10)
	}
	return packed, err
}

func (s *Snapshot) encode() (text, packed []byte, err error) {
	current := *s
	current.Format = Format
	text, err = json.Marshal(current)
	return text, gzipped.Pack(text), err
}

// Fit leaves out the largest profiles until the rest fit a payload, and names them. No
// profile can then keep a change of mode from reaching its cluster.
func (s *Snapshot) Fit() (omitted []string) {
	sizes, all := map[string]int{}, s.Profiles
	for _, p := range all {
		text, _ := json.Marshal(p) // It holds only plain data.
		sizes[p.Name] = len(text)
	}
	smallest := slices.SortedStableFunc(slices.Values(all), func(a, b Rights) int { return sizes[a.Name] - sizes[b.Name] })
	fits := func(n int) bool {
		trial := *s
		trial.Profiles = smallest[:n]
		text, packed, err := trial.encode()
		// The time and the order are yet to change.
		return err == nil && len(text) < maxUnpacked*9/10 && len(packed) < maxPayload*9/10
	}
	if fits(len(all)) {
		return nil
	}
	for _, p := range smallest[sort.Search(len(all), func(n int) bool { return !fits(n + 1) }):] {
		omitted = append(omitted, p.Name)
	}
	s.Profiles = slices.DeleteFunc(slices.Clone(all), func(p Rights) bool { return slices.Contains(omitted, p.Name) })
	return omitted
}

// ParseSnapshot reads a payload. Whether that is signed and current is the caller's business.
func ParseSnapshot(payload []byte) (s Snapshot, err error) {
	text, err := gzipped.Unpack(payload, maxUnpacked)
	if errors.As(err, new(gzipped.TooLargeError)) {
		return s, err
	}
	switch err := errors.Join(err, json.Unmarshal(text, &s)); {
	case s.Format > Format:
		return Snapshot{}, fmt.Errorf("it has format %d, and this release reads up to %d", s.Format, Format)
	case err != nil || s.Format < 1:
		return Snapshot{}, errors.New("it is not a snapshot of permissions")
	}
	return s, nil
}

// DocumentOf returns what an agent is sent, which has yet to be verified.
func DocumentOf(spec *accessv1.PermissionSnapshotSpec) signing.Document {
	d := signing.Document{Kind: accessv1.PermissionSnapshotKind, Subject: spec.Subject, Sequence: spec.Version, Payload: spec.Payload}
	if spec.Signature != nil {
		d.Signature = signing.Signature(*spec.Signature)
	}
	return d
}

// Open reads a document that is signed, and for a cluster. It may have expired.
func Open(d signing.Document, subject string, trusted signing.Trusted) (Snapshot, error) {
	if err := trusted.Verify(d.Statement(), d.Signature); err != nil {
		return Snapshot{}, fmt.Errorf("it is %w", err)
	} else if d.Subject != subject {
		return Snapshot{}, fmt.Errorf("it is for the cluster %.130q", d.Subject)
	}
	return ParseSnapshot(d.Payload)
}
