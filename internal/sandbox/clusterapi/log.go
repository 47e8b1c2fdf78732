package clusterapi

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/go-logr/logr"
)

const tailLines = 100

// tail keeps the last lines of a log.
type tail struct {
	mu    sync.Mutex
	lines []string
	// closed keeps the lines about shutting down from pushing out the rest.
	closed <-chan struct{}
}

// newTail returns a logger that writes to it until ctx ends.
func newTail(ctx context.Context) (*tail, logr.Logger) {
	t := &tail{closed: ctx.Done()}
	return t, logr.FromSlogHandler(slog.NewTextHandler(t, &slog.HandlerOptions{ReplaceAttr: withoutNoise}))
}

func withoutNoise(groups []string, attr slog.Attr) slog.Attr {
	if attr.Key == "controllerGroup" || attr.Key == "controllerKind" || attr.Key == "reconcileID" || attr.Key == "namespace" && len(groups) > 0 {
		return slog.Attr{}
	}
	return attr
}

func (t *tail) Write(line []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	select {
	case <-t.closed:
	default:
		t.lines = append(t.lines[max(0, len(t.lines)+1-tailLines):], string(line))
	}
	return len(line), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.Join(t.lines, "")
}
