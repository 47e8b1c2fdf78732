package statedir_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/statedir"
)

func lock(t *testing.T, dir string) *statedir.Lock {
	t.Helper()
	l, err := statedir.Dir(dir).Lock("tester")
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestOnlyTheSameDirectoryProvesThatARunHasEnded(t *testing.T) {
	original, duplicate := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	first := lock(t, original)

	_, err := statedir.Dir(original).Lock("tester")
	if held, ok := errors.AsType[*run.HeldError](err); !ok || held.Holder != first.Holder {
		t.Errorf("a second lock: %v", err)
	}

	if err := os.CopyFS(duplicate, os.DirFS(original)); err != nil {
		t.Fatal(err)
	}
	if previous := lock(t, duplicate).Previous; previous != "" {
		t.Errorf("a copy takes the live run %q for dead", previous)
	}

	if err := first.Unlock(); err != nil {
		t.Fatal(err)
	}
	if second := lock(t, original); second.Previous != first.Holder || second.Holder == first.Holder {
		t.Errorf("after %q came %+v", first.Holder, second)
	}
}

func TestReadingCreatesNothing(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	if _, err := statedir.Dir(dir).Read(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the directory exists")
	}
}
