// Package files reads and writes the compiler's files. Reads are bounded, and
// writes are atomic: whatever happens, a path holds all of the new content or
// none of it, and never has a wider mode than was asked for.
package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// The modes of files and directories.
const (
	Private    fs.FileMode = 0o600
	Public     fs.FileMode = 0o644
	PrivateDir fs.FileMode = 0o700
	PublicDir  fs.FileMode = 0o755
)

// ErrTooLarge means that a file is over the limit given to Read.
var ErrTooLarge = errors.New("file is too large")

// Read returns the content of a file or pipe of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()

	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, ErrTooLarge
	}
	return data, nil
}

// Replace writes a file, replacing any that is there along with its mode.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, (*renameio.PendingFile).CloseAtomicallyReplace)
}

// ReplaceDerived is Replace with the mode Private, for a file that can be made
// again. It does not wait for the disk, so a power cut may leave it empty.
func ReplaceDerived(path string, data []byte) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	_, err = f.Write(data)
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Join(err, os.Remove(f.Name())))
	}
	return nil
}

// Create writes a new file. If the path exists, even through a race with
// another process, the error wraps fs.ErrExist and that file is untouched.
func Create(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, func(f *renameio.PendingFile) error {
		if err := f.Sync(); err != nil {
			return err
		}
		// Unlike a rename, a link fails if its name is taken.
		return os.Link(f.Name(), path)
	})
}

func write(path string, data []byte, mode fs.FileMode, commit func(*renameio.PendingFile) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("write %s: %w", path, err)
		}
	}()
	f, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = commit(f)
	}
	return errors.Join(err, f.Cleanup())
}
