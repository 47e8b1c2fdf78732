package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"lemnos.dev/lemnos/internal/secrets"
)

// Snapshot is a database that has passed the restore drill. It is kept in a
// temporary file that has no name, and so cannot outlive the process.
type Snapshot struct {
	Report

	file *os.File
}

// Reader returns the bytes to upload to Talos, from their start.
func (s *Snapshot) Reader() io.Reader { return io.NewSectionReader(s.file, 0, s.Size) }

// Close frees the temporary file.
func (s *Snapshot) Close() error { return s.file.Close() }

// Stage is the restore drill. It downloads the database, checks every checksum and
// the database's structure, and confirms that current, unless nil, decrypts the
// Kubernetes Secrets in it. The caller closes the result.
func (s *Set) Stage(ctx context.Context, current *secrets.Bundle) (*Snapshot, error) {
	if !s.Manifest.HasDatabase() {
		return nil, s.failure(ErrNoDatabase)
	}
	snapshot, err := stage(ctx, current, func(w io.Writer) (Checksum, bool, error) {
		return s.Manifest.Snapshot, s.Manifest.Raw, s.download(ctx, w)
	})
	if err != nil {
		return nil, s.failure(err)
	}
	return snapshot, nil
}

// StageFile is Stage for a file from `talosctl etcd snapshot`, or for a copy of
// member/snap/db. The report's Raw tells which it was.
func StageFile(ctx context.Context, path string, current *secrets.Bundle) (*Snapshot, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()

	snapshot, err := stage(ctx, current, func(w io.Writer) (Checksum, bool, error) { return copyDatabase(w, f) })
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, fmt.Errorf("snapshot %s: %w", path, err)
	}
	return snapshot, nil
}

func copyDatabase(w io.Writer, file io.Reader) (sum Checksum, raw bool, err error) {
	d := newDigest()
	if _, err := io.Copy(io.MultiWriter(d, w), io.LimitReader(file, maxDatabaseSize)); err != nil {
		return Checksum{}, false, err
	}
	header, err := d.header()
	if err != nil {
		return Checksum{}, false, damaged("it is neither an etcd snapshot nor an etcd database")
	}
	// A snapshot that has lost only its checksum is still told by its header. A
	// member's own file also has room to grow at its end.
	raw = d.size%sector == 0 && (!header.Exported || d.size > header.Size())
	if sum, err = d.finish(raw); err != nil {
		return Checksum{}, false, damaged("%v", err)
	}
	return sum, raw, nil
}

func stage(ctx context.Context, current *secrets.Bundle, fill func(io.Writer) (sum Checksum, raw bool, err error)) (_ *Snapshot, err error) {
	file, err := os.CreateTemp("", "lemnos-snapshot-")
	if err != nil {
		return nil, noRoom(err)
	}
	defer func() {
		if err != nil {
			_ = file.Close()
		}
	}()
	if err := os.Remove(file.Name()); err != nil {
		return nil, noRoom(err)
	}

	sum, raw, err := fill(scratch{file})
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Report: Report{SHA256: sum.SHA256, Size: sum.Size, Raw: raw}, file: file}
	if err := s.inspect(ctx, file, current); err != nil {
		return nil, err
	}
	return s, nil
}

// scratch is the temporary file, whose errors say how to put it elsewhere.
type scratch struct{ file *os.File }

func (s scratch) Write(p []byte) (int, error) {
	n, err := s.file.Write(p)
	if err != nil {
		err = noRoom(err)
	}
	return n, err
}

func noRoom(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("keep a copy of the database in %s: %w; set TMPDIR to a directory with room for it", os.TempDir(), err)
}
