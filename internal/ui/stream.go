package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const (
	// A page is sent at most once in gather. It is built anew after routine, for what only time changes.
	gather, routine = 150 * time.Millisecond, 10 * time.Second
	maxStreams      = 32
)

// streams sends each open page its content, as server-sent events.
type streams struct {
	source Source
	open   chan struct{}
}

func newStreams(source Source) streams { return streams{source, make(chan struct{}, maxStreams)} }

func (s streams) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	cluster := Key{r.FormValue("namespace"), r.FormValue("name")}
	if err := cluster.check(); err != nil && cluster != (Key{}) {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	select {
	case s.open <- struct{}{}:
		defer func() { <-s.open }()
	default:
		http.Error(w, fmt.Sprintf("At most %d pages can be open.", maxStreams), http.StatusTooManyRequests)
		return
	}
	changed := make(chan struct{}, 1)
	page := s.source.Follow(r.Context(), cluster, func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	w.Header().Set("Content-Type", "text/event-stream")
	for last := []byte(nil); ; {
		// It holds only plain data, and JSON has no line break.
		if now, _ := json.Marshal(page()); !bytes.Equal(now, last) {
			last = now
			if _, err := fmt.Fprintf(w, "retry: 1000\ndata: %s\n\n", now); err != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
		}
		time.Sleep(gather)
		select {
		case <-r.Context().Done():
			return
		case <-changed:
		case <-time.After(routine):
		}
	}
}
