// Package statedir keeps a front end's copy of the journal, and its local
// lock, in a directory. Nothing in it is secret, and reading creates nothing.
package statedir

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/run"
)

// Dir is the path of one cluster's directory. It implements journal.Local.
type Dir string

func (d Dir) path(name string) string { return filepath.Join(string(d), name) }

// Read implements journal.Local.
func (d Dir) Read() (journal.Copy, error) {
	text, err := os.ReadFile(d.path("journal.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return journal.Copy{}, nil
	} else if err != nil {
		return journal.Copy{}, fmt.Errorf("read the local journal: %w", err)
	}
	c, err := journal.Decode[journal.Copy](text)
	if err != nil {
		return journal.Copy{}, fmt.Errorf("%s: %w", d.path("journal.json"), err)
	}
	return c, nil
}

// Write implements journal.Local. The caller must hold the lock.
func (d Dir) Write(c journal.Copy) error {
	text, err := journal.Encode(c)
	if err != nil {
		return err
	}
	return d.write("journal.json", text)
}

func (d Dir) write(name string, text []byte) error {
	if old, err := os.ReadFile(d.path(name)); err == nil && bytes.Equal(old, text) {
		return nil
	}
	if err := renameio.WriteFile(d.path(name), text, 0o600, renameio.WithTempDir(string(d))); err != nil {
		return fmt.Errorf("write %s: %w", d.path(name), err)
	}
	return nil
}

// Lock is a held local lock. The kernel frees it when the process ends.
type Lock struct {
	// Holder names this run, uniquely.
	Holder string
	// Previous names the run that last held the lock here, which has therefore
	// ended. It is empty if there was none.
	Previous string

	file *flock.Flock
}

// Lock takes the directory's lock, or fails at once with a *run.HeldError.
func (d Dir) Lock(user string) (*Lock, error) {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, fmt.Errorf("create the state directory: %w", err)
	}
	file := flock.New(d.path("lock"))
	locked, err := file.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", d, err)
	}
	// A missing or unreadable note only costs a wait for the cluster's Lease.
	note, _ := os.ReadFile(d.path("holder"))
	holder, place, _ := strings.Cut(string(note), "\n")
	if !locked {
		return nil, &run.HeldError{Holder: holder}
	}

	host, _ := os.Hostname()
	path, _ := filepath.Abs(string(d))
	lock := &Lock{Holder: fmt.Sprintf("%s@%s, pid %d, run %s", user, host, os.Getpid(), rand.Text()[:8]), file: file}
	// A note in a copy of the directory says nothing about the original's run.
	if place == host+":"+path {
		lock.Previous = holder
	}
	if err := errors.Join(d.write("holder", []byte(lock.Holder+"\n"+host+":"+path)), d.write(".gitignore", []byte("*\n"))); err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return lock, nil
}

// Unlock frees the lock.
func (l *Lock) Unlock() error {
	if err := l.file.Unlock(); err != nil {
		return fmt.Errorf("unlock %s: %w", l.file.Path(), err)
	}
	return nil
}
