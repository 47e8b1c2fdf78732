package spool

import (
	"crypto/rand"
	"fmt"

	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/agent/wire"
)

// HandOver gives the latest events that fit in some bytes to keep, for a successor
// to Adopt. If that succeeds, the spool begins anew under another ID.
func (s *Spool) HandOver(most int, keep func([]byte) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		return nil
	}
	all := &wire.Events{Spool: s.header.ID, Acknowledged: s.header.Acknowledged, Events: s.waiting}
	for len(all.GetEvents()) > 1 && proto.Size(all) > most {
		all.Events = all.GetEvents()[1:]
	}
	text, err := proto.Marshal(all)
	if err == nil {
		err = keep(text)
	}
	if err == nil {
		err = s.setHeader(header{Format: Format, ID: rand.Text(), Acknowledged: s.last})
	}
	if err != nil {
		return fmt.Errorf("hand the spool over: %w", err)
	}
	return s.removeThrough(s.last)
}

// Adopt goes on from what HandOver has given, and may be repeated. A spool that has
// events of its own appends them under its ID, so the hub may then store some twice.
func (s *Spool) Adopt(text []byte) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all wire.Events
	if err := proto.Unmarshal(text, &all); err != nil || all.GetSpool() == "" {
		return ErrDamaged
	}
	if len(s.waiting) == 0 && s.header.ID != all.GetSpool() {
		err, s.last = s.setHeader(header{Format: Format, ID: all.GetSpool(), Acknowledged: all.GetAcknowledged()}), all.GetAcknowledged()
	}
	for _, e := range all.GetEvents() {
		if s.header.ID != all.GetSpool() {
			e.Sequence = s.last + 1
		}
		if err == nil && e.GetSequence() > s.last {
			err = s.append(e)
		}
	}
	if err != nil {
		return fmt.Errorf("adopt a spool: %w", err)
	}
	return nil
}
