package modeletcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"testing/fstest"

	"go.etcd.io/bbolt"

	"lemnos.dev/lemnos/internal/sandbox/backend"
)

const (
	databaseAt  = "member/snap/db"
	nominalSize = 2 << 20
	// sector is what tells a snapshot's checksum from its pages.
	sector = 512
)

// dumpAt is the bucket and the key of the dump in a database file. The file is in
// etcd's format, since talosctl opens a snapshot to describe it.
var dumpAt = []byte("model")

// withFile lends use a database with the given contents.
func withFile(contents []byte, use func(*bbolt.DB) error) (err error) {
	file, err := os.CreateTemp("", "lemnos-sandbox-*.db")
	if err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause != nil { // bbolt's answer to a damaged page
			err = fmt.Errorf("%v", cause)
		}
		_ = os.Remove(file.Name())
	}()
	_, err = file.Write(contents)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	db, err := bbolt.Open(file.Name(), 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true, ReadOnly: contents != nil})
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	return use(db)
}

func (c *cluster) file() ([]byte, error) {
	dump, err := c.database.Dump()
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = withFile(nil, func(db *bbolt.DB) error {
		return errors.Join(db.Update(func(tx *bbolt.Tx) error {
			// etcd's tools take the first two for granted.
			for _, name := range [][]byte{[]byte("key"), []byte("meta"), dumpAt} {
				if _, err := tx.CreateBucket(name); err != nil {
					return err
				}
			}
			return tx.Bucket(dumpAt).Put(dumpAt, dump)
		}), db.View(func(tx *bbolt.Tx) error {
			_, err := tx.WriteTo(&file)
			return err
		}))
	})
	return file.Bytes(), err
}

func dumpIn(file []byte) (dump []byte, err error) {
	err = withFile(file, func(db *bbolt.DB) error {
		return db.View(func(tx *bbolt.Tx) error {
			bucket := tx.Bucket(dumpAt)
			if bucket == nil {
				return errors.New("it is not from the light tier")
			}
			dump = bytes.Clone(bucket.Get(dumpAt))
			return nil
		})
	})
	return dump, err
}

// dataFiles is a data directory. It writes the database out only when that is opened,
// so a listing shows it as one sector long.
type dataFiles struct{ *dataDir }

func (d dataFiles) Open(name string) (fs.File, error) {
	if d.dataDir == nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	database := &fstest.MapFile{Mode: 0o600, Data: make([]byte, sector)}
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
func (e *Etcd) Restore(spec backend.EtcdSpec, snapshot []byte, skipHashCheck bool) error {
	whole := len(snapshot) - len(snapshot)%sector
	file, sum := snapshot[:whole], snapshot[whole:]
	dump, err := dumpIn(file)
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
			err = e.data.cluster.database.Load(dump)
		}
		if err != nil {
			e.data, err = &dataDir{}, fmt.Errorf("error recovering from the snapshot: %w", err)
		}
	})
	return err
}
