package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/spool"
)

const (
	// handoverKey has the version of its format.
	handoverKey = "events.v1"
	// maxHandover fits in a ConfigMap, and handoverTime in a node's shutdown.
	maxHandover, handoverTime = 1000 << 10, 10 * time.Second
)

func handoverMap() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: protocol.Namespace, Name: "spool"}}
}

// handOver leaves what management has not acknowledged to the next pod, since the disk goes with this one.
func (a *agent) handOver(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handoverTime)
	defer cancel()
	if err := a.spool.HandOver(maxHandover, func(text []byte) error {
		left := handoverMap()
		left.BinaryData = map[string][]byte{handoverKey: text}
		return a.client.Create(ctx, left)
	}); err != nil {
		a.Log.Error("the audit events are only on this pod's disk", "error", err)
	}
}

func (a *agent) takeOver(ctx context.Context) error {
	left := handoverMap()
	err := a.client.Get(ctx, client.ObjectKeyFromObject(left), left)
	if err == nil {
		err = a.spool.Adopt(left.BinaryData[handoverKey])
	}
	if errors.Is(err, spool.ErrDamaged) {
		a.audit("EventsLost", "", "The events that the last pod has left are damaged, or of a newer format.")
		err = nil
	}
	if err == nil {
		err = a.client.Delete(ctx, left)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("take over the events in the ConfigMap %s: %w", left.Name, err)
	}
	return nil
}
