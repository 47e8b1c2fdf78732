package fleet

import (
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// Trace leads from an object to the request behind it.
type Trace struct {
	// MadeByLemnos is about the first link.
	MadeByLemnos bool   `json:"madeByLemnos"`
	Chain        []Link `json:"chain"`
}

// Relation says how a link follows from the one before it.
type Relation string

// The relations.
const (
	OwnedBy   Relation = "owned by"
	MadeFor   Relation = "made for"
	AskedBy   Relation = "asked for by"
	ClaimedAs Relation = "claimed as"
	PoolOf    Relation = "a pool of"
)

// Link is one object of a trace. Only the fields that suit its kind are set.
type Link struct {
	Relation  Relation `json:"relation,omitempty"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace,omitempty"`
	Name      string   `json:"name"`
	// Gone is set if the object no longer exists.
	Gone bool `json:"gone,omitempty"`
	// Gaps say what could not be read.
	Gaps []string `json:"gaps,omitempty"`

	// Generation and Writer are about the spec of something that a person or a GitOps tool wrote.
	Generation int64   `json:"generation,omitempty"`
	Writer     *Writer `json:"writer,omitempty"`
	// GitOps holds the labels and annotations of Flux and Argo CD.
	GitOps map[string]string `json:"gitops,omitempty"`

	// Node and Pool are a TalosMachine's, and LastChange the latest entry that touched its node.
	Node       string             `json:"node,omitempty"`
	Pool       string             `json:"pool,omitempty"`
	LastChange *v1alpha1.LogEntry `json:"lastChange,omitempty"`
	// Run is a RunnerConfig in the form of its log entry. It may not have ended.
	Run *v1alpha1.LogEntry `json:"run,omitempty"`
}

// Writer is a field manager, and when it last wrote.
type Writer struct {
	Manager string    `json:"manager"`
	Time    time.Time `json:"time,omitzero"`
}

// gitOpsKeys is a list, since other annotations can hold a copy of a Secret's data.
var gitOpsKeys = []string{
	"kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace",
	"helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace",
	"argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id",
	// Before version 3, Argo CD tracks by this one.
	"app.kubernetes.io/instance",
}

// credit notes who wrote an object.
func (l *Link) credit(meta *metav1.ObjectMeta) {
	l.Generation = meta.Generation
	for _, entry := range meta.ManagedFields {
		var at time.Time
		if entry.Time != nil {
			at = entry.Time.UTC()
		}
		if writesContent(entry) && (l.Writer == nil || !at.Before(l.Writer.Time)) {
			l.Writer = &Writer{Manager: clean(entry.Manager), Time: at}
		}
	}
	l.GitOps = map[string]string{}
	for _, key := range gitOpsKeys {
		for _, from := range []map[string]string{meta.Labels, meta.Annotations} {
			if value, ok := from[key]; ok {
				l.GitOps[key] = clean(value)
			}
		}
	}
}

// writesContent passes over those who only add a finalizer, an annotation or a status.
func writesContent(entry metav1.ManagedFieldsEntry) bool {
	var fields map[string]json.RawMessage
	if text, err := json.Marshal(entry.FieldsV1); err != nil || json.Unmarshal(text, &fields) != nil {
		return false
	}
	delete(fields, "f:metadata")
	delete(fields, "f:status")
	return len(fields) > 0
}
