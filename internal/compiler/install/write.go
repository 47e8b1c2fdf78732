package install

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"lemnos.dev/lemnos/internal/compiler/files"
)

// Written is what Write did, as paths under the directory that it was given.
type Written struct {
	Files   []string `json:"files"`
	Removed []string `json:"removed,omitempty"`
}

// Write lays the bundle out in dir, and removes what an earlier run left that is
// no longer part of it. It touches no file that it did not write: if one is in
// the way, it writes nothing.
func (b *Bundle) Write(dir string, flux Flux) (Written, error) {
	var w Written
	layout, err := b.layout(flux)
	if err != nil {
		return w, err
	}
	for _, f := range layout {
		path := filepath.Join(dir, filepath.FromSlash(f.Path))
		if _, err := os.Lstat(path); err == nil && !b.wrote(path) {
			return w, fmt.Errorf("%s was not written by lemnos compile %s: move it, or choose another directory", path, b.Name)
		}
		w.Files = append(w.Files, path)
	}
	for i, path := range w.Files {
		mode := files.Public
		if filepath.Ext(path) == ".sh" {
			mode |= 0o111
		}
		if err := os.MkdirAll(filepath.Dir(path), files.PublicDir); err != nil {
			return w, err
		}
		if err := files.Replace(path, layout[i].Content, mode); err != nil {
			return w, err
		}
	}
	w.Removed, err = b.removeStale(dir, w.Files)
	return w, err
}

func (b *Bundle) removeStale(dir string, current []string) ([]string, error) {
	found, err := fs.Glob(os.DirFS(dir), "[0-9][0-9]-*/*.yaml")
	if err != nil {
		return nil, err
	}
	var removed []string
	for _, name := range found {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if slices.Contains(current, path) || !b.wrote(path) {
			continue
		}
		if err := os.Remove(path); err != nil {
			return removed, err
		}
		removed = append(removed, path)
		if left, err := os.ReadDir(filepath.Dir(path)); err == nil && len(left) == 0 {
			if err := os.Remove(filepath.Dir(path)); err != nil {
				return removed, err
			}
		}
	}
	return removed, nil
}

// wrote reports whether path is a regular file with the bundle's mark at its top.
func (b *Bundle) wrote(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	top, err := io.ReadAll(io.LimitReader(f, 80))
	return errors.Join(err, f.Close()) == nil && bytes.Contains(top, []byte(b.mark()))
}
