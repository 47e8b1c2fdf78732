package journal_test

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/engine/journal"
)

// cluster stores a journal as the Kubernetes API does: whole, and only on top
// of the version that was read.
type cluster struct {
	text    []byte
	version int
	down    bool
	// beforeWrite runs once, between a read and the write that follows it.
	beforeWrite func()
}

func (c *cluster) Read(context.Context) (journal.Journal, string, error) {
	if c.down {
		return journal.Journal{}, "", errors.New("down")
	} else if c.text == nil {
		return journal.Journal{}, "", nil
	}
	j, err := journal.Decode[journal.Journal](c.text)
	return j, strconv.Itoa(c.version), err
}

func (c *cluster) Write(_ context.Context, j journal.Journal, token string) (err error) {
	if race := c.beforeWrite; race != nil {
		c.beforeWrite = nil
		race()
	}
	if c.text != nil && token != strconv.Itoa(c.version) {
		return journal.ErrConflict
	}
	c.version++
	c.text, err = journal.Encode(j)
	return err
}

type disk struct{ copy journal.Copy }

func (d *disk) Read() (journal.Copy, error) { return d.copy, nil }
func (d *disk) Write(c journal.Copy) error  { d.copy = c; return nil }

func set(t *testing.T, b *journal.Book, node, hash string) {
	t.Helper()
	err := b.Update(t.Context(), true, func(j *journal.Journal) {
		if j.Edit(node, func(m *journal.Machine) { m.Applied = hash }); hash == "" {
			delete(j.Machines, node)
		}
	})
	if err != nil && !errors.Is(err, journal.ErrNotShared) {
		t.Fatal(err)
	}
}

func expect(t *testing.T, c *cluster, want map[string]string) {
	t.Helper()
	j, _, err := c.Read(t.Context())
	got := map[string]string{}
	for name, m := range maps.All(j.Machines) {
		got[name] = m.Applied
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("the cluster's journal: %v\n%s", err, diff)
	}
}

func laptops() (c *cluster, a, b *journal.Book) {
	c = &cluster{}
	return c, journal.NewBook(&disk{}, c), journal.NewBook(&disk{}, c)
}

func TestWritersThatRaceKeepEachOthersEntries(t *testing.T) {
	c, a, b := laptops()
	set(t, a, "x", "1")
	c.beforeWrite = func() { set(t, b, "y", "2") }
	set(t, a, "z", "3")
	expect(t, c, map[string]string{"x": "1", "y": "2", "z": "3"})
}

func TestOfflineWritesArriveLaterUnlessOvertaken(t *testing.T) {
	c, a, b := laptops()
	for _, node := range []string{"ours", "both", "dropped", "theirs"} {
		set(t, a, node, "old")
	}
	c.down = true
	set(t, a, "ours", "a")
	set(t, a, "both", "a")
	set(t, a, "dropped", "")
	c.down = false
	set(t, b, "both", "b")
	set(t, b, "theirs", "")

	set(t, a, "new", "a")
	expect(t, c, map[string]string{"ours": "a", "both": "b", "new": "a"})
}

func TestADeletedJournalIsPutBackFromTheCopy(t *testing.T) {
	c, a, _ := laptops()
	set(t, a, "x", "1")
	c.text = nil
	set(t, a, "y", "2")
	expect(t, c, map[string]string{"x": "1", "y": "2"})
}

func TestAnUnchangedJournalIsNotWritten(t *testing.T) {
	c, a, b := laptops()
	set(t, a, "x", "1")
	set(t, a, "x", "1")
	set(t, b, "x", "1")
	if c.version != 1 {
		t.Errorf("%d writes, want 1", c.version)
	}
}

func TestALaterFormatIsNeitherReadNorOverwritten(t *testing.T) {
	c, a, _ := laptops()
	c.text = []byte(`{"format": 99, "data": {}}`)
	loaded, updated := a.Load(t.Context(), true), a.Update(t.Context(), true, func(j *journal.Journal) { j.Formed = true })
	if !errors.Is(loaded, journal.ErrUnreadable) || !errors.Is(updated, journal.ErrUnreadable) || c.version != 0 {
		t.Errorf("Load: %v; Update: %v; %d writes", loaded, updated, c.version)
	}
}
