package bootstrap

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// directory is what an output directory holds.
type directory struct {
	path string
	// header begins each file that may be replaced or removed. It names the
	// cluster, so that one cluster's files are never stale to another.
	header []byte
	// ours holds what follows the header, by file name. Others holds the other names.
	ours   map[string][]byte
	others []string
}

// readDirectory counts the project's inputs among the others, whatever they begin with.
func readDirectory(path, cluster string, inputs []string) (*directory, error) {
	d := &directory{
		path: path, ours: map[string][]byte{},
		header: fmt.Appendf(nil, "# Written by lemnos compile bootstrap for %s. To change it, edit the cluster file.\n", cluster),
	}
	entries, err := os.ReadDir(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		var text []byte
		if e.Type().IsRegular() && filepath.Ext(e.Name()) == ".yaml" {
			if text, err = os.ReadFile(d.join(e.Name())); err != nil {
				return nil, err
			}
		}
		if body, ok := bytes.CutPrefix(yamldoc.Normalize(text), d.header); ok && !isOneOf(d.join(e.Name()), inputs) {
			d.ours[e.Name()] = body
		} else {
			d.others = append(d.others, e.Name())
		}
	}
	return d, nil
}

func (d *directory) join(name string) string { return filepath.Join(d.path, name) }

func isOneOf(path string, paths []string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(paths, func(other string) bool {
		otherInfo, err := os.Stat(other)
		return err == nil && os.SameFile(info, otherInfo)
	})
}

// put plans for a file to hold body.
func (d *directory) put(name string, body []byte, mode fs.FileMode) (Change, error) {
	if slices.Contains(d.others, name) {
		return Change{}, fmt.Errorf("%s is in the way: it is an input, or was not compiled for this cluster; move it, or choose another directory", d.join(name))
	}
	c := Change{File: d.join(name), Action: Write, text: slices.Concat(d.header, body), mode: mode}
	if bytes.Equal(d.ours[name], body) {
		c.Action = Keep
	}
	return c, nil
}

// Action is what becomes of a file.
type Action string

// The actions.
const (
	Write  Action = "write"
	Keep   Action = "keep"
	Remove Action = "remove"
)

// Change is what becomes of one file.
type Change struct {
	File   string
	Action Action

	text []byte
	mode fs.FileMode
}

// Changes are in an order in which no file refers to one that is missing.
type Changes []Change

// Any reports whether a file is to be written or removed.
func (cs Changes) Any() bool {
	return slices.ContainsFunc(cs, func(c Change) bool { return c.Action != Keep })
}

// Files returns the paths that one action is for.
func (cs Changes) Files(action Action) []string {
	paths := []string{}
	for _, c := range cs {
		if c.Action == action {
			paths = append(paths, c.File)
		}
	}
	return paths
}

// Apply makes the changes. Each is atomic, and a second run finishes what a first has left.
func (cs Changes) Apply() (err error) {
	for _, c := range cs {
		switch {
		case c.Action == Remove:
			err = os.Remove(c.File)
		case c.Action == Write:
			if err = os.MkdirAll(filepath.Dir(c.File), files.PublicDir); err == nil {
				err = files.Replace(c.File, c.text, c.mode)
			}
		case c.mode == files.Private:
			// A checkout or a copy forgets the mode.
			err = os.Chmod(c.File, c.mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
