package modeletcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"testing/fstest"

	"lemnos.dev/lemnos/internal/sandbox/backend"
)

const (
	databaseAt = "member/snap/db"
	// sector is what tells a snapshot's checksum from its pages.
	sector = 512
)

// dataFiles is a data directory. It writes the database out only when that is opened,
// so its directory entry shows it as one sector long.
type dataFiles struct{ *dataDir }

func (d dataFiles) Open(name string) (fs.File, error) {
	if d.dataDir == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	database := &fstest.MapFile{Mode: 0o600, Data: make([]byte, sector)}
	if d.cluster != nil && name == databaseAt {
		d.cluster.provider.mu.Lock()
		held := d.held().clone()
		d.cluster.provider.mu.Unlock()
		var err error
		if database.Data, err = held.file(); err != nil {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
	return fstest.MapFS{databaseAt: database}.Open(name)
}

// Snapshot needs no quorum.
func (c *client) Snapshot(ctx context.Context) (io.ReadCloser, error) {
	var of *contents
	err := c.call(ctx, func(m *member) error {
		of = m.held().clone()
		return nil
	})
	if err != nil {
		return nil, err
	}
	file, err := of.file()
	sum := sha256.Sum256(file)
	return io.NopCloser(bytes.NewReader(append(file, sum[:]...))), err
}

// Restore implements [backend.Etcd]. As with etcd, a file that is no database
// leaves nothing behind, and one with a wrong checksum leaves unusable data.
func (e *Etcd) Restore(spec backend.EtcdSpec, snapshot []byte, skipHashCheck bool) error {
	whole := len(snapshot) - len(snapshot)%sector
	file, sum := snapshot[:whole], snapshot[whole:]
	saved, err := readFile(file)
	if err != nil {
		return fmt.Errorf("error verifying snapshot: %w", err)
	}
	e.provider.change(func() {
		e.found(spec, e.nextLife())
		switch actual := sha256.Sum256(file); {
		case !skipHashCheck && len(sum) != sha256.Size:
			err = errors.New("snapshot missing hash but --skip-hash-check=false")
		case !skipHashCheck && !bytes.Equal(sum, actual[:]):
			err = fmt.Errorf("expected sha256 %v, got %v", sum, actual)
		default:
			err = e.data.cluster.load(saved)
		}
		if err != nil {
			e.data, err = &dataDir{}, fmt.Errorf("error recovering from the snapshot: %w", err)
		}
	})
	return err
}
