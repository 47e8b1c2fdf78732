package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
)

// Dir is a store in a directory, which the first Put makes. Only their owner can
// read the objects, and they are on the disk when Put returns.
type Dir string

// unfinished matches the name of a file that Put is writing.
var unfinished = regexp.MustCompile(`^\.(.+)\.partial-\d+$`)

func (d Dir) String() string { return string(d) }

func (d Dir) path(key string) string { return filepath.Join(string(d), filepath.FromSlash(key)) }

// Put implements [Store].
func (d Dir) Put(ctx context.Context, key string, content io.Reader) error {
	if err := CheckKey(key); err != nil {
		return err
	}
	if err := d.write(key, interruptible{ctx, content}); err != nil {
		d.removeEmptyParent(key)
		if pathErr, ok := err.(*fs.PathError); ok { //nolint:errorlint // Only the temporary name is dropped, never a wrapper.
			err = pathErr.Err
		}
		return fmt.Errorf("write %s: %w", d.path(key), err)
	}
	return nil
}

func (d Dir) write(key string, content io.Reader) error {
	target := d.path(key)
	if err := makeDir(filepath.Dir(target)); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(target), "."+filepath.Base(target)+".partial-*")
	if err != nil {
		return err
	}
	if _, err = io.Copy(f, content); err == nil {
		err = f.Sync()
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), target)
	}
	if err != nil {
		_ = os.Remove(f.Name()) // Sweep gets another chance.
		return err
	}
	return syncDir(filepath.Dir(target))
}

// makeDir is os.MkdirAll for directories that must outlast a power cut.
func makeDir(dir string) error {
	err := os.Mkdir(dir, 0o700)
	if parent := filepath.Dir(dir); errors.Is(err, fs.ErrNotExist) && parent != dir {
		if err = makeDir(parent); err == nil {
			err = os.Mkdir(dir, 0o700)
		}
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return syncDir(filepath.Dir(dir))
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	// Some network file systems cannot sync a directory.
	if err := f.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// Get implements [Store].
func (d Dir) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := cmp.Or(CheckKey(key), ctx.Err()); err != nil {
		return nil, err
	}
	f, err := os.Open(d.path(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read %s: %w", d.path(key), ErrNotFound)
	} else if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{interruptible{ctx, f}, f}, nil
}

// List implements [Store].
func (d Dir) List(ctx context.Context, dir string) ([]Object, error) {
	all, err := d.files(ctx, dir)
	return slices.DeleteFunc(all, func(o Object) bool { return unfinished.MatchString(path.Base(o.Key)) }), err
}

func (d Dir) files(ctx context.Context, dir string) ([]Object, error) {
	if _, err := Prefix(dir); err != nil {
		return nil, err
	}
	var objects []Object
	err := fs.WalkDir(os.DirFS(string(d)), cmp.Or(dir, "."), func(key string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = os.Stat(d.path(key))
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case key == "lost+found" && entry.IsDir(): // Only root can read it.
			return fs.SkipDir
		case info.Mode().IsRegular() && key != dir:
			objects = append(objects, Object{Key: key, Size: info.Size(), Modified: info.ModTime()})
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", d, err)
	}
	slices.SortFunc(objects, func(a, b Object) int { return cmp.Compare(a.Key, b.Key) })
	return objects, nil
}

// Delete implements [Store].
func (d Dir) Delete(ctx context.Context, key string) error {
	if err := cmp.Or(CheckKey(key), ctx.Err()); err != nil {
		return err
	}
	if err := os.Remove(d.path(key)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	d.removeEmptyParent(key)
	return nil
}

// removeEmptyParent goes up one level only, since a Put of another key may be
// about to use those above.
func (d Dir) removeEmptyParent(key string) {
	if parent := path.Dir(key); parent != "." {
		_ = syscall.Rmdir(d.path(parent)) // It fails unless the directory is empty.
	}
}

// Sweep implements [Store].
func (d Dir) Sweep(ctx context.Context, dir string, abandoned func(Object) bool) error {
	all, err := d.files(ctx, dir)
	for _, o := range all {
		name := unfinished.FindStringSubmatch(path.Base(o.Key))
		if name != nil && abandoned(Object{Key: path.Join(path.Dir(o.Key), name[1]), Size: o.Size, Modified: o.Modified}) {
			err = errors.Join(err, d.Delete(ctx, o.Key))
		}
	}
	return err
}

// interruptible is a reader that fails once its context has ended.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.Reader.Read(p)
}
