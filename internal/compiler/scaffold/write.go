package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"lemnos.dev/lemnos/internal/compiler/files"
)

// output is a file as it goes to the disk.
type output struct {
	path string
	data []byte
	mode fs.FileMode
}

// createAll writes new files. If one fails, it removes the files and
// directories that it has made.
func createAll(outputs []output) error {
	var made []string
	for _, o := range outputs {
		err := makeDirs(filepath.Dir(o.path), &made)
		if err == nil {
			err = files.Create(o.path, o.data, o.mode)
		}
		if err != nil {
			for _, path := range slices.Backward(made) {
				err = errors.Join(err, os.Remove(path))
			}
			return err
		}
		made = append(made, o.path)
	}
	return nil
}

// makeDirs is os.MkdirAll that records the directories it makes.
func makeDirs(dir string, made *[]string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if parent := filepath.Dir(dir); parent != dir {
		if err := makeDirs(parent, made); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, files.PublicDir); err != nil {
		return fmt.Errorf("make the directory: %w", err)
	}
	*made = append(*made, dir)
	return nil
}
