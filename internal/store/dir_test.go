package store_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"lemnos.dev/lemnos/internal/store"
)

func TestADirectoryIsPrivate(t *testing.T) {
	root := filepath.Join(t.TempDir(), "backups")
	put(t, store.Dir(root), "prod/1/a", "x")
	for path, want := range map[string]fs.FileMode{".": 0o700, "prod/1": 0o700, "prod/1/a": 0o600} {
		info, err := os.Stat(filepath.Join(root, path))
		check(t, err)
		if info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestADirectoryIsSweptOfWhatAKilledPutLeft(t *testing.T) {
	root := t.TempDir()
	s := store.Dir(root)
	for _, name := range []string{"prod/1/.a.partial-123", "prod/2/.a.partial-456", "prod/2/.other", "test/1/.a.partial-789"} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		check(t, os.WriteFile(filepath.Join(root, name), nil, 0o600))
	}
	expectKeys(t, s, "", "prod/2/.other")

	check(t, s.Sweep(t.Context(), "prod", func(o store.Object) bool { return o.Key != "prod/2/a" }))
	left, err := fs.Glob(os.DirFS(root), "*/*")
	check(t, err)
	if want := []string{"prod/2", "test/1"}; !slices.Equal(left, want) {
		t.Errorf("got %q, want %q", left, want)
	}
	_, err = os.Stat(filepath.Join(root, "prod/2/.a.partial-456"))
	check(t, err)
}

func TestAFileIsNoDirectory(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, nil, 0o600))
	_, err := store.Dir(path).List(t.Context(), "prod")
	expectError(t, err, path, "not a directory")
}
