package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/signing"
)

var errExpired = errors.New("it has expired; compare the clocks of this cluster and of management")

// readers has each kind of document that the agent takes, with the check of its payload.
var readers = map[string]func(payload []byte) error{
	protocol.PackListKind: func(payload []byte) error {
		_, err := protocol.ParsePackList(payload)
		return err
	},
	accessv1.PermissionSnapshotKind: func(payload []byte) error {
		s, err := access.ParseSnapshot(payload)
		if err == nil && !time.Now().Before(s.Expires) {
			return errExpired
		}
		return err
	},
}

func documentKinds() []string { return slices.Sorted(maps.Keys(readers)) }

const (
	// heldFormat is the version of the ConfigMap of a kind of document.
	heldFormat = 1
	heldKey    = "document.json"
)

// held is what the agent keeps of one kind of document, across its restarts.
type held struct {
	Format int `json:"format"`
	// Good is the last that was accepted.
	Good signing.Document `json:"good,omitzero"`
	// Refusal is of one that has come since.
	Refusal refusal `json:"refusal,omitzero"`
}

type refusal struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// documents takes offers from the stream, and judges them in a pass.
type documents struct {
	client client.Client
	audit  func(reason, subject, message string)

	mu   sync.Mutex
	held map[string]held
	// offered has the latest of each kind. One that was refused stays, since its key may be on the way.
	offered map[string]*signing.Document
}

func heldMeta(kind string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: protocol.Namespace, Name: "document-" + strings.ToLower(kind)}
}

func loadDocuments(ctx context.Context, c client.Client, audit func(reason, subject, message string)) (*documents, error) {
	d := &documents{client: c, audit: audit, held: map[string]held{}, offered: map[string]*signing.Document{}}
	for kind := range readers {
		stored := &corev1.ConfigMap{ObjectMeta: heldMeta(kind)}
		where := client.ObjectKeyFromObject(stored)
		if err := c.Get(ctx, where, stored); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read the ConfigMap %s: %w", where, err)
		}
		var h held
		switch err := json.Unmarshal([]byte(stored.Data[heldKey]), &h); {
		case h.Format > heldFormat:
			return nil, fmt.Errorf("the ConfigMap %s has format %d, and this agent reads up to %d; upgrade Lemnos", where, h.Format, heldFormat)
		case err != nil || h.Format < 1:
			return nil, fmt.Errorf("the ConfigMap %s is damaged; delete it, and management sends the document again", where)
		}
		d.held[kind] = h
	}
	return d, nil
}

func (a *agent) receive(document signing.Document) {
	if readers[document.Kind] == nil {
		a.Log.Warn("passing over a document of an unknown kind", "kind", protocol.OneLine(document.Kind, protocol.MaxName))
		return
	}
	a.documents.mu.Lock()
	defer a.documents.mu.Unlock()
	a.documents.offered[document.Kind] = &document
	a.wake()
}

func (d *documents) of(kind string) (held, *signing.Document) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.held[kind], d.offered[kind]
}

func (d *documents) sequences() map[string]int64 {
	d.mu.Lock()
	defer d.mu.Unlock()
	sequences := map[string]int64{}
	for kind, h := range d.held {
		sequences[kind] = h.Good.Sequence
	}
	return sequences
}

// settle judges what has been offered. A document counts only once it is stored.
func (d *documents) settle(ctx context.Context, e protocol.Enrolment) error {
	for kind := range readers {
		before, offered := d.of(kind)
		if offered == nil {
			continue
		}
		after := held{Format: heldFormat, Good: before.Good, Refusal: refuse(*offered, before.Good, e)}
		good := after.Refusal == refusal{}
		if good {
			after.Good = *offered
		}
		if after.Refusal != before.Refusal || after.Good.Sequence != before.Good.Sequence {
			if err := d.store(ctx, kind, after); err != nil {
				return err
			}
		}
		switch {
		case !good && after.Refusal != before.Refusal:
			d.audit("DocumentRefused", kind, after.Refusal.Message)
		case good && (after.Refusal != before.Refusal || !bytes.Equal(after.Good.Payload, before.Good.Payload)):
			d.audit("DocumentAccepted", kind, fmt.Sprintf("It has sequence %d, and is signed by the key %s.", offered.Sequence, offered.Signature.KeyID))
		}
		d.mu.Lock()
		if d.held[kind] = after; good && d.offered[kind] == offered {
			delete(d.offered, kind)
		}
		d.mu.Unlock()
	}
	return nil
}

// refuse returns the zero value for a document that may follow the last good one.
func refuse(d, last signing.Document, e protocol.Enrolment) refusal {
	because := func(reason, format string, args ...any) refusal {
		return refusal{reason, fmt.Sprintf("A %s was refused, and the last good one stays: %s.", d.Kind, fmt.Sprintf(format, args...))}
	}
	if err := e.Trusted.Verify(d.Statement(), d.Signature); err != nil {
		return because(packsv1.ReasonUntrusted, "it is %v", err)
	}
	switch err := readers[d.Kind](d.Payload); {
	case d.Subject != e.Subject:
		return because(packsv1.ReasonForeign, "it is for the cluster %.130q", d.Subject)
	case d.Sequence <= last.Sequence:
		return because(packsv1.ReasonReplayed, "its sequence is %d, and not above %d", d.Sequence, last.Sequence)
	case d.Sequence > protocol.MaxSequence:
		return because(packsv1.ReasonMalformed, "its sequence leaves no room for another")
	case errors.Is(err, errExpired):
		return because(accessv1.ReasonExpired, "%v", err)
	case err != nil:
		return because(packsv1.ReasonMalformed, "%v", err)
	}
	return refusal{}
}

func (d *documents) store(ctx context.Context, kind string, h held) error {
	text, _ := json.Marshal(h) // It holds only plain data.
	stored := &corev1.ConfigMap{ObjectMeta: heldMeta(kind), Data: map[string]string{heldKey: string(text)}}
	err := d.client.Update(ctx, stored)
	if apierrors.IsNotFound(err) {
		err = d.client.Create(ctx, stored)
	}
	if err != nil {
		return fmt.Errorf("write the ConfigMap %s: %w", stored.Name, err)
	}
	return nil
}

// accepted is the condition DocumentAccepted, over some kinds.
func (d *documents) accepted(kinds ...string) metav1.Condition {
	c := verdict(packsv1.ConditionDocumentAccepted, false, packsv1.ReasonNoKey, "No document has come. Management sends none until it has a signing key.")
	for _, kind := range kinds {
		if h, _ := d.of(kind); h.Refusal.Reason != "" {
			return verdict(c.Type, false, h.Refusal.Reason, "%s", h.Refusal.Message)
		} else if h.Good.Sequence > 0 {
			c = verdict(c.Type, true, packsv1.ReasonVerified, "The latest document is signed, new and for this cluster.")
		}
	}
	return c
}
