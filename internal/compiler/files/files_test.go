package files_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"lemnos.dev/lemnos/internal/compiler/files"
)

// expectOnly checks that path is alone in its directory, with no temporary
// file left beside it.
func expectOnly(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil || len(entries) != 1 {
		t.Fatalf("the directory holds %v, %v", entries, err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := files.Read(path, 100); err != nil || string(got) != content || info.Mode() != mode {
		t.Errorf("got %q with mode %v, %v", got, info.Mode(), err)
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secrets.yaml")
	if err := files.Create(path, []byte("first"), files.Private); err != nil {
		t.Fatal(err)
	}
	if err := files.Create(path, []byte("second"), files.Public); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v", err)
	}
	expectOnly(t, path, "first", files.Private)
}

func TestReplaceDoesNotKeepAWiderMode(t *testing.T) {
	path := filepath.Join(t.TempDir(), "node.yaml")
	if err := errors.Join(files.Create(path, []byte("old"), files.Public), files.Replace(path, []byte("new"), files.Private)); err != nil {
		t.Fatal(err)
	}
	expectOnly(t, path, "new", files.Private)
}
