// Package events is the event history of one boot.
package events

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"lemnos.dev/lemnos/internal/sandbox/live"
)

const history = 1000

type entry struct {
	at    time.Time
	event *machine.Event
}

// Log is safe for concurrent use. The zero Log is empty.
type Log struct {
	entries live.Value[[]entry]
}

// Publish adds an event on behalf of actor, which may be empty.
func (l *Log) Publish(actor string, payload proto.Message) {
	value, _ := proto.Marshal(payload) // fails only on text that is not UTF-8, which leaves the event empty
	data := &anypb.Any{TypeUrl: "talos/runtime/" + string(proto.MessageName(payload)), Value: value}
	l.entries.Update(func(entries *[]entry) {
		// Like Talos's, an ID has 20 characters and sorts by time, also across boots.
		now := time.Now()
		id := fmt.Sprintf("%010x%010x", now.Unix(), len(*entries))
		*entries = append(*entries, entry{now, &machine.Event{Id: id, ActorId: actor, Data: data}})
	})
}

// Stream answers an Events call: an empty event, the history that was asked
// for, and then new events until ctx ends.
func (l *Log) Stream(ctx context.Context, req *machine.EventsRequest, send func(*machine.Event) error) error {
	next := start(l.entries.Get(), req)
	if err := send(&machine.Event{}); err != nil {
		return err
	}
	for {
		entries, err := l.entries.Wait(ctx, func(entries []entry) bool { return len(entries) > next })
		if err != nil {
			return err
		}
		for _, e := range entries[next:] {
			if actor := req.GetWithActorId(); actor != "" && actor != e.event.GetActorId() {
				continue
			}
			if err := send(e.event); err != nil {
				return err
			}
		}
		next = len(entries)
	}
}

func start(entries []entry, req *machine.EventsRequest) int {
	first := -1
	switch {
	case req.GetTailEvents() < 0:
		first = 0
	case req.GetTailEvents() > 0:
		first = max(0, len(entries)-int(req.GetTailEvents()))
	case req.GetTailId() != "":
		first = slices.IndexFunc(entries, func(e entry) bool { return e.event.GetId() > req.GetTailId() })
	case req.GetTailSeconds() != 0:
		first = slices.IndexFunc(entries, func(e entry) bool { return time.Since(e.at) <= time.Duration(req.GetTailSeconds())*time.Second })
	}
	if first < 0 {
		return len(entries)
	}
	return max(first, len(entries)-history)
}
