package podrun

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
)

// payload is the content of a volume, by path.
type payload map[string]file

type file struct {
	content []byte
	mode    fs.FileMode
}

const dataLink = "..data"

// write changes every file in dir at once, in the kubelet's way: each name is a link
// through "..data", which is a link to the present version's directory.
func (p payload) write(dir string) error {
	version, err := os.MkdirTemp(dir, time.Now().UTC().Format("..2006_01_02_15_04_05."))
	if err != nil {
		return err
	}
	names := map[string]bool{}
	for path, f := range p {
		name, _, _ := strings.Cut(filepath.Clean(path), "/")
		names[name], path = true, filepath.Join(version, path)
		// The umask must not narrow the mode.
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, f.content, 0o600), os.Chmod(path, f.mode)); err != nil {
			return errors.Join(err, os.RemoveAll(version))
		}
	}
	if err := renameio.Symlink(filepath.Base(version), filepath.Join(dir, dataLink)); err != nil {
		return err
	}

	entries, err := os.ReadDir(dir)
	errs := []error{err}
	for _, entry := range entries {
		name := entry.Name()
		// Anything else is the place of a mount inside this one.
		ours := strings.HasPrefix(name, "..") || entry.Type() == fs.ModeSymlink
		if ours && !names[name] && name != dataLink && name != filepath.Base(version) {
			errs = append(errs, os.RemoveAll(filepath.Join(dir, name)))
		}
		delete(names, name)
	}
	for name := range names {
		errs = append(errs, os.Symlink(filepath.Join(dataLink, name), filepath.Join(dir, name)))
	}
	return errors.Join(errs...)
}
