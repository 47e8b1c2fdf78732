package etcddb_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/backup/etcddb"
)

// build has bbolt write a history in several transactions, and compact part of it.
func build(t testing.TB, options bbolt.Options, revisions int) (file []byte, history []etcddb.Change) {
	t.Helper()
	options.NoSync = true
	db := must(bbolt.Open(filepath.Join(t.TempDir(), "db"), 0o600, &options))
	defer db.Close()
	key := func(i int) []byte {
		return append(binary.BigEndian.AppendUint64(nil, uint64(i+2)), "_\x00\x00\x00\x00\x00\x00\x00\x00"...)
	}
	for batch := range slices.Chunk(make([]struct{}, revisions), 50) {
		check(t, db.Update(func(tx *bbolt.Tx) error {
			must(must(tx.CreateBucketIfNotExists([]byte("meta"))).CreateBucketIfNotExists([]byte("nested")))
			bucket := must(tx.CreateBucketIfNotExists([]byte("key")))
			for range batch {
				i := len(history)
				c := etcddb.Change{Key: fmt.Sprint("/", i), Value: bytes.Repeat([]byte{'v'}, 1+i*i%3000)}
				history = append(history, c)
				check(t, bucket.Put(key(i), must(proto.Marshal(&mvccpb.KeyValue{Key: []byte(c.Key), Value: c.Value}))))
			}
			return nil
		}))
	}
	check(t, db.Update(func(tx *bbolt.Tx) error {
		for i := range revisions / 3 {
			check(t, tx.Bucket([]byte("key")).Delete(key(i)))
		}
		return nil
	}))
	return must(os.ReadFile(db.Path())), history[revisions/3:]
}

func scan(t testing.TB, file []byte) (history []etcddb.Change, revision int64, err error) {
	t.Helper()
	revision, err = etcddb.Scan(t.Context(), bytes.NewReader(file), int64(len(file)), func(c etcddb.Change) { history = append(history, c) })
	if err != nil && !errors.Is(err, etcddb.ErrDamaged) {
		t.Fatalf("got %v, which is not reported as damage", err)
	}
	return history, revision, err
}

func TestScanReadsWhatBboltWrote(t *testing.T) {
	for _, pageSize := range []int{1 << 10, 4 << 10, 64 << 10} {
		for _, revisions := range []int{1, 50, 100, 2000} {
			file, want := build(t, bbolt.Options{PageSize: pageSize, NoFreelistSync: revisions%100 == 0}, revisions)
			got, revision, err := scan(t, file)
			if err != nil || revision != int64(revisions+1) || !reflect.DeepEqual(got, want) {
				t.Errorf("%d revisions in pages of %d: got %d changes up to %d, and %v", revisions, pageSize, len(got), revision, err)
			}
		}
	}
}

func TestOneHeaderIsEnough(t *testing.T) {
	file, _ := build(t, bbolt.Options{PageSize: 4096, NoFreelistSync: true}, 2)
	for _, lost := range []int{0, 4096} {
		torn := bytes.Clone(file)
		torn[lost+40]++
		if got, _, err := scan(t, torn); err != nil || len(got) != 2 {
			t.Errorf("without the header at %d: got %d changes and %v", lost, len(got), err)
		}
	}
}

// Whatever passes must also pass bbolt's own check, or etcd could fail on it later.
func TestScanRefusesWhatBboltWould(t *testing.T) {
	const pageSize = 1024
	random, path, refused := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "db"), 0
	for _, withoutList := range []bool{true, false} {
		file, _ := build(t, bbolt.Options{PageSize: pageSize, NoFreelistSync: withoutList}, 60)
		file = file[:must(etcddb.ReadHeader(bytes.NewReader(file))).Size()]
		for range 1500 {
			// A page's structure is at its start.
			broken, at := bytes.Clone(file), random.IntN(len(file)/pageSize)*pageSize+random.IntN(64)
			broken[at] ^= 1 << random.IntN(8)
			if _, _, err := scan(t, broken); err != nil {
				refused++
				continue
			}
			check(t, os.WriteFile(path, broken, 0o600))
			db := must(bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true}))
			check(t, db.View(func(tx *bbolt.Tx) error {
				for err := range tx.Check() {
					t.Errorf("a change at %d passed, but bbolt says: %v", at, err)
				}
				return nil
			}))
			check(t, db.Close())
		}
	}
	if refused < 100 {
		t.Errorf("only %d changes were refused", refused)
	}
}

func FuzzScan(f *testing.F) {
	file, _ := build(f, bbolt.Options{PageSize: 1024}, 30)
	f.Add(uint16(2048), []byte{})
	f.Add(uint16(0), make([]byte, 2048))
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		broken := bytes.Clone(file)
		copy(broken[int(at)%len(broken):], patch)
		if _, revision, err := scan(t, broken); err == nil && revision < 1 {
			t.Errorf("got revision %d", revision)
		}
	})
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
