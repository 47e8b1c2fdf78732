package modeletcd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strconv"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/sandbox/backend"
)

// A database file has etcd's buckets, and one that only the model reads.
var (
	keyBucket, alarmBucket, metaBucket = []byte("key"), []byte("alarm"), []byte("meta")
	modelBucket, notesKey, ballastKey  = []byte("model"), []byte("notes"), []byte("ballast")
)

// saved is what a database file holds.
type saved struct {
	backend.Dump
	alarms  []alarm
	ballast int64
}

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
	// A file that is cut short points past its end, which would be fatal otherwise.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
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

// file leaves out the ballast and the free space, so it is always small.
func (c *contents) file() ([]byte, error) {
	dump, err := c.database.Dump()
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = withFile(nil, func(db *bbolt.DB) error {
		return errors.Join(db.Update(saved{dump, c.alarms, c.ballast}.write), db.View(func(tx *bbolt.Tx) error {
			_, err := tx.WriteTo(&file)
			return err
		}))
	})
	return file.Bytes(), err
}

func (s saved) write(tx *bbolt.Tx) error {
	for _, name := range [][]byte{keyBucket, alarmBucket, metaBucket, modelBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	keys, model := tx.Bucket(keyBucket), tx.Bucket(modelBucket)
	keys.FillPercent = 1
	errs := []error{model.Put(notesKey, s.Notes), model.Put(ballastKey, strconv.AppendInt(nil, s.ballast, 10))}
	for _, entry := range s.Entries {
		revision := int64(entry.Revision)
		value, err := proto.Marshal(&mvccpb.KeyValue{Key: []byte(entry.Key), Value: entry.Value, CreateRevision: revision, ModRevision: revision, Version: 1})
		// A revision is followed by its position in the transaction.
		at := binary.BigEndian.AppendUint64(append(binary.BigEndian.AppendUint64(nil, entry.Revision), '_'), 0)
		errs = append(errs, err, keys.Put(at, value))
	}
	for _, a := range s.alarms {
		key, err := proto.Marshal(&etcdserverpb.AlarmMember{MemberID: a.member, Alarm: a.kind})
		errs = append(errs, err, tx.Bucket(alarmBucket).Put(key, nil))
	}
	return errors.Join(errs...)
}

func readFile(file []byte) (s saved, err error) {
	err = withFile(file, func(db *bbolt.DB) error {
		return db.View(func(tx *bbolt.Tx) error {
			if tx.Size() > int64(len(file)) {
				return errors.New("snapshot file integrity check failed: the file is cut short")
			}
			return s.read(tx)
		})
	})
	return s, err
}

func (s *saved) read(tx *bbolt.Tx) error {
	model := tx.Bucket(modelBucket)
	if model == nil {
		return errors.New("it is not from the light tier")
	}
	var err error
	s.Notes = bytes.Clone(model.Get(notesKey))
	s.ballast, err = strconv.ParseInt(string(model.Get(ballastKey)), 10, 64)
	return errors.Join(err, tx.Bucket(keyBucket).ForEach(func(_, value []byte) error {
		var kv mvccpb.KeyValue
		err := proto.Unmarshal(value, &kv)
		s.Entries = append(s.Entries, backend.Entry{Key: string(kv.GetKey()), Value: kv.GetValue(), Revision: uint64(kv.GetModRevision())})
		return err
	}), tx.Bucket(alarmBucket).ForEach(func(key, _ []byte) error {
		var a etcdserverpb.AlarmMember
		err := proto.Unmarshal(key, &a)
		s.alarms = append(s.alarms, alarm{a.GetMemberID(), a.GetAlarm()})
		return err
	}))
}

// load keeps the alarms, under the IDs of members that are gone, as etcd does.
func (c *contents) load(s saved) error {
	c.alarms, c.ballast = s.alarms, s.ballast
	return c.database.Load(s.Dump)
}
