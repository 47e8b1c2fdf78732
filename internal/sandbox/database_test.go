package sandbox_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"golang.org/x/crypto/nacl/secretbox"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// database is what a file in etcd's layout holds.
type database struct {
	revision uint64
	values   map[string][]byte
}

func openDatabase(t *testing.T, file []byte) database {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	ok(t, os.WriteFile(path, file, 0o600))
	db := must(bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true}))(t)
	defer db.Close()
	d := database{values: map[string][]byte{}}
	ok(t, db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket([]byte("key")).ForEach(func(revision, value []byte) error {
			var kv mvccpb.KeyValue
			err := proto.Unmarshal(value, &kv)
			d.revision, d.values[string(kv.GetKey())] = binary.BigEndian.Uint64(revision), kv.GetValue()
			return err
		})
	}))
	return d
}

// stored decodes the object at key, which secretboxKey has encrypted unless it is empty.
func stored[T runtime.Object](t *testing.T, d database, key, secretboxKey string) T {
	t.Helper()
	value := d.values[key]
	if secretboxKey != "" {
		box, named := bytes.CutPrefix(value, []byte("k8s:enc:secretbox:v1:key2:"))
		if !named {
			t.Fatalf("%s is not encrypted: %q", key, value)
		}
		value, _ = secretbox.Open(nil, box[24:], (*[24]byte)(box), (*[32]byte)(must(base64.StdEncoding.DecodeString(secretboxKey))(t)))
	}
	if !bytes.HasPrefix(value, []byte("k8s\x00")) {
		t.Fatalf("%s is not in protobuf: %q", key, value)
	}
	return must(runtime.Decode(scheme.Codecs.UniversalDeserializer(), value))(t).(T)
}

func rawDatabase(t *testing.T, c *client.Client) []byte {
	t.Helper()
	return must(io.ReadAll(must(c.Read(bounded(t), "/var/lib/etcd/member/snap/db"))(t)))(t)
}

// alarms maps each kind of alarm to one of the members that it names.
func alarms(t *testing.T, c *client.Client) map[string]uint64 {
	t.Helper()
	var list *machine.EtcdAlarmListResponse
	eventually(t, func() (err error) {
		list, err = c.EtcdAlarmList(bounded(t))
		return err
	})
	found := map[string]uint64{}
	for _, alarm := range list.GetMessages()[0].GetMemberAlarms() {
		found[alarm.GetAlarm().String()] = alarm.GetMemberId()
	}
	return found
}

func disarm(t *testing.T, c *client.Client) {
	t.Helper()
	must(c.EtcdAlarmDisarm(bounded(t)))(t)
}
