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
	// A database file is the header, a dump, and blanks up to a whole page.
	header      = "modelled etcd database\n"
	pageSize    = 4096
	nominalSize = 2 << 20
	databaseAt  = "member/snap/db"
)

func (c *cluster) file() ([]byte, error) {
	dump, err := c.database.Dump()
	file := append([]byte(header), dump...)
	return append(file, bytes.Repeat([]byte{' '}, pageSize-len(file)%pageSize)...), err
}

// dataFiles is a data directory. It writes the database out only when that is opened,
// so a listing shows it as one page long.
type dataFiles struct{ cluster *cluster }

func (d dataFiles) Open(name string) (fs.File, error) {
	database := &fstest.MapFile{Mode: 0o600, Data: make([]byte, pageSize)}
	if d.cluster != nil && name == databaseAt {
		var err error
		if database.Data, err = d.cluster.file(); err != nil {
			return nil, &fs.PathError{Op: "open", Path: name, Err: err}
		}
	}
	return fstest.MapFS{databaseAt: database}.Open(name)
}

// Snapshot needs no quorum.
func (c *client) Snapshot(ctx context.Context) (io.ReadCloser, error) {
	var of *cluster
	err := c.call(ctx, func(m *member) error {
		of = m.cluster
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
func (e *Etcd) Restore(spec backend.EtcdSpec, snapshot []byte, skipHashCheck bool) (err error) {
	whole := len(snapshot) - len(snapshot)%pageSize
	file, sum := snapshot[:whole], snapshot[whole:]
	dump, ok := bytes.CutPrefix(file, []byte(header))
	if !ok {
		return errors.New("error verifying snapshot: invalid database")
	}
	e.provider.change(func() {
		e.found(spec)
		switch actual := sha256.Sum256(file); {
		case !skipHashCheck && len(sum) != sha256.Size:
			err = errors.New("snapshot missing hash but --skip-hash-check=false")
		case !skipHashCheck && !bytes.Equal(sum, actual[:]):
			err = fmt.Errorf("expected sha256 %v, got %v", sum, actual)
		default:
			err = e.data.cluster.database.Load(dump)
		}
		if err != nil {
			e.data, err = &dataDir{}, fmt.Errorf("error recovering from the snapshot: %w", err)
		}
	})
	return err
}
