package hub

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/operator/env"
)

// The limits of an AgentLog. Its bytes are those of its events as JSON.
const maxLogEvents, maxLogBytes, maxCursors = 1000, 512 << 10, 16

// store returns the sequence up to which a batch is stored. Events and their cursor
// are one write, so whenever either side stops, none is stored twice.
func (h *hub) store(ctx context.Context, cluster types.NamespacedName, batch *wire.Events) (int64, error) {
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case h.storing <- struct{}{}:
		defer func() { <-h.storing }()
	}
	var news []v1alpha1.AgentEvent
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		l := &v1alpha1.AgentLog{}
		if err := h.Client.Get(ctx, cluster, l); client.IgnoreNotFound(err) != nil {
			return err
		}
		if news = appendTo(l, batch); len(news) == 0 {
			return nil
		} else if l.ResourceVersion != "" {
			return h.Client.Update(ctx, l)
		}
		l.ObjectMeta = env.Meta(&v1alpha1.TalosCluster{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name}}, cluster.Namespace, cluster.Name)
		return h.Client.Create(ctx, l)
	})
	if err != nil {
		return 0, fmt.Errorf("write the AgentLog %s: %w", cluster, err)
	}
	// The manager's log is the way to keep more than an AgentLog holds.
	for _, e := range news {
		log.Log.Info("audit event", "cluster", cluster.String(), "at", e.At.UTC(), "reason", e.Reason, "subject", e.Subject, "message", e.Message)
	}
	return batch.GetEvents()[len(batch.GetEvents())-1].GetSequence(), nil
}

// appendTo adds the events that a log has not had, and returns them.
func appendTo(l *v1alpha1.AgentLog, batch *wire.Events) (news []v1alpha1.AgentEvent) {
	cursor := v1alpha1.AgentCursor{Spool: batch.GetSpool(), Sequence: batch.GetAcknowledged()}
	if i := slices.IndexFunc(l.Cursors, func(c v1alpha1.AgentCursor) bool { return c.Spool == cursor.Spool }); i >= 0 {
		cursor.Sequence = max(cursor.Sequence, l.Cursors[i].Sequence)
		l.Cursors = slices.Delete(l.Cursors, i, i+1)
	}
	for _, e := range batch.GetEvents() {
		if gap := e.GetSequence() - cursor.Sequence - 1; gap >= 0 {
			l.Lost, cursor.Sequence = min(l.Lost+gap, protocol.MaxSequence), e.GetSequence()
			news = append(news, v1alpha1.AgentEvent{At: metav1.NewTime(time.Unix(e.GetUnixSeconds(), 0)), Reason: e.GetReason(), Subject: e.GetSubject(), Message: e.GetMessage()})
		}
	}
	l.Cursors = slices.Insert(l.Cursors[:min(len(l.Cursors), maxCursors-1)], 0, cursor)
	l.Events = append(l.Events, news...)

	size := 0
	for i, e := range slices.Backward(l.Events) {
		text, _ := json.Marshal(e) // It holds only plain data.
		if size += len(text) + 1; size > maxLogBytes || len(l.Events)-i > maxLogEvents {
			l.Events, l.Dropped = l.Events[i+1:], l.Dropped+int64(i+1)
			break
		}
	}
	return news
}
