package etcddb

import (
	"context"
	"encoding/binary"
	"io"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
)

// Change is a write to one of etcd's keys.
type Change struct {
	Key     string
	Value   []byte
	Deleted bool
}

// A revision is stored as its main part, "_" and its sub-part, and then "t" if it deletes a key.
const revisionSize = 8 + 1 + 8

// Scan checks the structure of a whole database, gives replay the history that it
// holds, oldest first, and returns the revision that etcd would start from. The
// file has no checksums of its own, so a changed value goes unseen.
func Scan(ctx context.Context, file io.ReaderAt, size int64, replay func(Change)) (revision int64, err error) {
	revision = 1
	history := func(key, value []byte) error {
		deleted := len(key) == revisionSize+1 && key[revisionSize] == 't'
		if len(key) != revisionSize && !deleted {
			return damaged("a revision is malformed")
		}
		revision = max(revision, int64(binary.BigEndian.Uint64(key)))
		var kv mvccpb.KeyValue
		if proto.Unmarshal(value, &kv) != nil {
			return damaged("the record of revision %d is malformed", binary.BigEndian.Uint64(key))
		}
		replay(Change{Key: string(kv.Key), Value: kv.Value, Deleted: deleted})
		return nil
	}
	// A compaction can remove the latest revisions, if they were deletions.
	compactions := func(key, value []byte) error {
		if name := string(key); (name == "finishedCompactRev" || name == "scheduledCompactRev") && len(value) >= revisionSize {
			revision = max(revision, int64(binary.BigEndian.Uint64(value)))
		}
		return nil
	}

	unseen := map[string]visitor{"key": history, "meta": compactions}
	err = walk(ctx, file, size, func(bucket []byte) visitor {
		defer delete(unseen, string(bucket))
		return unseen[string(bucket)]
	})
	if err == nil && len(unseen) > 0 {
		err = damaged("it lacks the buckets that etcd keeps")
	}
	return revision, err
}
