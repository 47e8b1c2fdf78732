// Package spool keeps audit events on disk until management has stored them.
//
// An event is durable when Add returns. Each has the next sequence of its spool, by
// which the hub knows one that it is sent again. A full spool gives up its oldest
// event, and the hub counts the gap. One process at a time may use a directory.
package spool

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/wire"
)

const (
	// Capacity is in events. Each is a file of one block, which makes 4 MiB.
	Capacity = 1000
	// Format is the version of the directory.
	Format = 1

	headerFile, eventSuffix = "spool.json", ".event"
)

// ErrDamaged is the failure to read what has been handed over.
var ErrDamaged = errors.New("the events are damaged")

type header struct {
	Format       int    `json:"format"`
	ID           string `json:"id"`
	Acknowledged int64  `json:"acknowledged"`
}

// Spool is safe for concurrent use.
type Spool struct {
	dir   string
	added chan struct{}

	mu     sync.Mutex
	header header
	// waiting are oldest first, and last is the highest sequence that has been used.
	waiting []*wire.Event
	last    int64
}

// Open reads a directory, and starts a spool in it if it has none.
func Open(dir string) (*Spool, error) {
	s := &Spool{dir: dir, added: make(chan struct{}, 1)}
	if err := s.load(); err != nil {
		return nil, fmt.Errorf("open the spool in %s: %w", dir, err)
	}
	return s, nil
}

func (s *Spool) load() error {
	text, err := os.ReadFile(filepath.Join(s.dir, headerFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch err := json.Unmarshal(text, &s.header); {
	case s.header.Format > Format:
		return fmt.Errorf("it has format %d, and this agent reads up to %d", s.header.Format, Format)
	case err != nil || s.header.ID == "":
		// Under a new ID, events that have outlived their header may be stored twice, but are not lost.
		if err := s.setHeader(header{Format: Format, ID: rand.Text()}); err != nil {
			return err
		}
	}
	files, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	s.last = s.header.Acknowledged
	for _, f := range files {
		sequence, err := strconv.ParseInt(strings.TrimSuffix(f.Name(), eventSuffix), 10, 64)
		if err != nil {
			continue
		}
		text, err := os.ReadFile(filepath.Join(s.dir, f.Name()))
		if err != nil {
			return err
		}
		e := &wire.Event{}
		if s.last = max(s.last, sequence); sequence > s.header.Acknowledged && proto.Unmarshal(text, e) == nil && e.GetSequence() == sequence {
			s.waiting = append(s.waiting, e)
		} else if err := os.Remove(filepath.Join(s.dir, f.Name())); err != nil {
			return err
		}
	}
	return nil
}

// Add stores an event, with its text clipped.
func (s *Spool) Add(reason, subject, message string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.append(&wire.Event{
		Sequence: s.last + 1, UnixSeconds: time.Now().Unix(), Reason: reason,
		Subject: protocol.OneLine(subject, protocol.MaxName), Message: protocol.OneLine(message, protocol.MaxText),
	})
}

func (s *Spool) append(e *wire.Event) error {
	text, err := proto.Marshal(e)
	if err == nil {
		err = s.write(fileOf(e), text)
	}
	if err != nil {
		return fmt.Errorf("spool the event %s: %w", e.GetReason(), err)
	}
	s.waiting, s.last = append(s.waiting, e), e.GetSequence()
	select {
	case s.added <- struct{}{}:
	default:
	}
	return s.removeThrough(s.last - Capacity)
}

// Added wakes one reader after an Add.
func (s *Spool) Added() <-chan struct{} { return s.added }

// Next returns the oldest events that have not been acknowledged, or nil.
func (s *Spool) Next() *wire.Events {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		return nil
	}
	return &wire.Events{Spool: s.header.ID, Acknowledged: s.header.Acknowledged, Events: slices.Clone(s.waiting[:min(len(s.waiting), protocol.MaxEvents)])}
}

// Acknowledge forgets the events up to a sequence.
func (s *Spool) Acknowledge(sequence int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if sequence <= s.header.Acknowledged || sequence > s.last {
		return nil
	}
	// The header goes first, or an empty spool would use a sequence again.
	if err := s.setHeader(header{Format: Format, ID: s.header.ID, Acknowledged: sequence}); err != nil {
		return fmt.Errorf("write the spool's header: %w", err)
	}
	return s.removeThrough(sequence)
}

func (s *Spool) removeThrough(sequence int64) error {
	for len(s.waiting) > 0 && s.waiting[0].GetSequence() <= sequence {
		if err := os.Remove(filepath.Join(s.dir, fileOf(s.waiting[0]))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("trim the spool: %w", err)
		}
		s.waiting = s.waiting[1:]
	}
	return nil
}

// fileOf sorts by sequence.
func fileOf(e *wire.Event) string { return fmt.Sprintf("%019d%s", e.GetSequence(), eventSuffix) }

func (s *Spool) setHeader(h header) error {
	text, _ := json.Marshal(h) // It holds only plain data.
	err := s.write(headerFile, text)
	if err == nil {
		s.header = h
	}
	return err
}

// write leaves the whole file or none, even if the power fails.
func (s *Spool) write(name string, text []byte) error {
	f, err := os.OpenFile(filepath.Join(s.dir, "next"), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), filepath.Join(s.dir, name)); err != nil {
		return err
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
