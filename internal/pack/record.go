package pack

import (
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
)

const (
	// Format is the version of a Record.
	Format = 1
	// RecordNamespace holds the records, each a ConfigMap.
	RecordNamespace = metav1.NamespaceSystem
	// RecordLabel is on each of those, with the pack's name.
	RecordLabel = "packs.lemnos.dev/record"
	// MaxRevisions is how many a record keeps.
	MaxRevisions = 10

	recordKey = "record.json"
)

// RecordName names the ConfigMap of a pack.
func RecordName(name string) string { return "lemnos-pack-" + name }

// Record is what a cluster has of one pack.
type Record struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	// Revisions have become healthy, the current one first.
	Revisions []packsv1.Revision `json:"revisions,omitempty"`
	// Unfinished is set from before the first write until the pack is healthy and pruned.
	Unfinished *packsv1.Revision `json:"unfinished,omitempty"`
	// Inventory has every object that may have been applied, in that order.
	Inventory []Item `json:"inventory,omitempty"`
}

// Item is one object.
type Item struct {
	Ref

	// Fingerprint is the one that it had when it was applied.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Passing is set if Kubernetes deletes it once it has done its work, which is no drift.
	Passing bool `json:"passing,omitempty"`
	// Adopted is set if it was there before the pack.
	Adopted bool `json:"adopted,omitempty"`
}

// Has reports whether an artifact is installed, and nothing else has been begun since.
func (r Record) Has(digest string) bool {
	return r.Unfinished == nil && len(r.Revisions) > 0 && r.Revisions[0].Digest == digest
}

// ReadRecord decodes a ConfigMap that has the RecordLabel.
func ReadRecord(stored *corev1.ConfigMap) (r Record, err error) {
	switch err := json.Unmarshal([]byte(stored.Data[recordKey]), &r); {
	case r.Format > Format:
		return Record{}, fmt.Errorf("the ConfigMap %s/%s has format %d, and this release reads up to %d; upgrade Lemnos", RecordNamespace, stored.Name, r.Format, Format)
	case err != nil || r.Format < 1 || stored.Name != RecordName(r.Name) || len(r.Revisions) > MaxRevisions:
		return Record{}, fmt.Errorf("the ConfigMap %s/%s is damaged; delete it, and the pack is applied anew without pruning", RecordNamespace, stored.Name)
	}
	return r, nil
}

// ConfigMap is the inverse of ReadRecord.
func (r Record) ConfigMap() *corev1.ConfigMap {
	r.Format = Format
	text, _ := json.Marshal(r) // It holds only plain data.
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: RecordNamespace, Name: RecordName(r.Name), Labels: map[string]string{RecordLabel: r.Name}},
		Data:       map[string]string{recordKey: string(text)},
	}
}
