package spool

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, dir string, add int) *Spool {
	t.Helper()
	s, err := Open(dir)
	must(t, err)
	for range add {
		must(t, s.Add("Tested", "a", "b"))
	}
	return s
}

func expect(t *testing.T, s *Spool, want ...int64) {
	t.Helper()
	var got []int64
	for _, e := range s.Next().GetEvents() {
		got = append(got, e.GetSequence())
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the spool has %v, want %v", got, want)
	}
}

func TestEventsLastUntilTheyAreAcknowledged(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, 3)
	id := s.Next().GetSpool()
	must(t, s.Acknowledge(1))
	must(t, s.Acknowledge(9))
	s = open(t, dir, 0)
	expect(t, s, 2, 3)

	must(t, s.Acknowledge(3))
	s = open(t, dir, 1)
	if expect(t, s, 4); s.Next().GetSpool() != id || s.Next().GetAcknowledged() != 3 {
		t.Errorf("after a restart, the spool %s sends %v", id, s.Next())
	}
}

func TestAFullSpoolGivesUpItsOldest(t *testing.T) {
	dir := t.TempDir()
	open(t, dir, Capacity+5)
	files, err := os.ReadDir(dir)
	must(t, err)
	if next := open(t, dir, 0).Next(); len(files) != Capacity+1 || next.GetAcknowledged() != 0 || next.GetEvents()[0].GetSequence() != 6 {
		t.Errorf("there are %d files, and the first event is %v", len(files), next.GetEvents()[0])
	}
}

func TestADamagedEventLeavesAGap(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, fileOf(open(t, dir, 3).Next().GetEvents()[1])), []byte("\xff"), 0o600))
	expect(t, open(t, dir, 1), 1, 3, 4)
}

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, headerFile), []byte(`{"format": 2, "id": "a"}`), 0o600))
	if _, err := Open(dir); err == nil || !strings.Contains(err.Error(), "format 2") {
		t.Errorf("got %v", err)
	}
}

func TestTextIsMadeToFit(t *testing.T) {
	s := open(t, t.TempDir(), 0)
	must(t, s.Add("Tested", "a\x1b[2J\n\xff", strings.Repeat("é", 1000)))
	if e := s.Next().GetEvents()[0]; e.GetSubject() != "a [2J \ufffd" || e.GetMessage() != strings.Repeat("é", 498)+"…" {
		t.Errorf("got %v", e)
	}
}

func TestASuccessorGoesOnUnderTheSameID(t *testing.T) {
	old, dir := open(t, t.TempDir(), 4), t.TempDir()
	must(t, old.Acknowledge(1))
	id := old.Next().GetSpool()
	if old.HandOver(1<<20, func([]byte) error { return os.ErrPermission }) == nil {
		t.Error("a failure to keep the events is not reported")
	}
	var left []byte
	must(t, old.HandOver(1<<20, func(text []byte) error {
		left = text
		return nil
	}))
	must(t, old.Add("Tested", "", ""))
	if expect(t, old, 5); old.Next().GetSpool() == id {
		t.Error("two spools have one ID")
	}

	must(t, open(t, dir, 0).Adopt(left))
	next := open(t, dir, 1)
	must(t, next.Adopt(left))
	if expect(t, next, 2, 3, 4, 5); next.Next().GetSpool() != id || next.Next().GetAcknowledged() != 1 {
		t.Errorf("the successor of %s sends %v", id, next.Next())
	}
	must(t, old.Adopt(left))
	expect(t, old, 5, 6, 7, 8)
}
