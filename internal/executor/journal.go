package executor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/gzipped"
)

// JournalName is the ConfigMap, in a tenant namespace, with the operator's copy of the journal.
const JournalName = "journal"

const (
	journalKey = "journal.json.gz"
	// maxObjects is more than a journal of maxJournal has, with real records in it.
	maxObjects = 30_000
	// apiTimeout is short, since a call follows its journal entry on facts from before it.
	apiTimeout = 5 * time.Second
)

// errManagementAPI marks a failure that says nothing about the managed cluster.
var errManagementAPI = errors.New("the management cluster")

// Journal implements journal.Local. A write fails if anybody else has written
// since the last read, so of two executors only one gets to make its call.
type Journal struct {
	ConfigMaps corev1client.ConfigMapInterface
	// ReadOnly drops writes, for a run that may work beside another.
	ReadOnly bool

	stored *corev1.ConfigMap
}

// Read implements journal.Local.
func (j *Journal) Read() (journal.Copy, error) {
	ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	stored, err := j.ConfigMaps.Get(ctx, JournalName, metav1.GetOptions{})
	if err != nil {
		return journal.Copy{}, fmt.Errorf("read the journal's copy in %w: %w", errManagementAPI, err)
	}
	if j.stored = stored; len(stored.BinaryData[journalKey]) == 0 {
		return journal.Copy{}, nil
	}
	text, err := gzipped.Unpack(stored.BinaryData[journalKey], maxJournal)
	// An empty record is far smaller in JSON than in memory.
	if bytes.Count(text, []byte("{")) > maxObjects {
		err = errors.New("it has too many entries")
	}
	if err != nil {
		return journal.Copy{}, fmt.Errorf("ConfigMap %s/%s: %w: %w", stored.Namespace, JournalName, journal.ErrUnreadable, err)
	}
	return journal.Decode[journal.Copy](text)
}

// Write implements journal.Local, after a Read.
func (j *Journal) Write(c journal.Copy) error {
	if j.ReadOnly {
		return nil
	}
	text, err := journal.Encode(c)
	// Most writes change nothing, and unpacking costs far less than packing.
	if stored, _ := gzipped.Unpack(j.stored.BinaryData[journalKey], maxJournal); err != nil || bytes.Equal(text, stored) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), apiTimeout)
	defer cancel()
	next := j.stored.DeepCopy()
	next.BinaryData = map[string][]byte{journalKey: gzipped.Pack(text)}
	if next, err = j.ConfigMaps.Update(ctx, next, metav1.UpdateOptions{}); err != nil {
		return fmt.Errorf("write the journal's copy in %w: %w", errManagementAPI, err)
	}
	j.stored = next
	return nil
}
