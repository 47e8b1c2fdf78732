package executor

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// UntilKey is the manager's entry in a run's ConfigMap: the time, in RFC 3339,
// from which no step may begin. If it is empty there is no such time.
const UntilKey = "until"

// window follows that entry. It closes by the clock, so also while the manager is away.
type window struct {
	configMaps corev1client.ConfigMapInterface
	name       string

	mu    sync.Mutex
	read  time.Time
	known bool
	until string
}

func (w *window) isOpen(ctx context.Context) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.read) > time.Second {
		ctx, cancel := context.WithTimeout(ctx, apiTimeout)
		defer cancel()
		// While the management cluster is away, its last word stands.
		if stored, err := w.configMaps.Get(ctx, w.name, metav1.GetOptions{}); err == nil {
			w.until, w.known = stored.Data[UntilKey], true
		}
		w.read = time.Now()
	}
	until, _ := time.Parse(time.RFC3339, w.until) // What cannot be read has passed.
	return w.known && (w.until == "" || time.Now().Before(until))
}
