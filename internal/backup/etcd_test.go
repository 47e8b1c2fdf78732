package backup_test

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
	"golang.org/x/crypto/nacl/secretbox"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"lemnos.dev/lemnos/internal/secrets"
)

const clusterUID = "0f1e2d3c-aaaa-bbbb-cccc-000000000001"

// member is a real etcd.
type member struct {
	t      *testing.T
	client *clientv3.Client
	server *embed.Etcd
	dir    string
}

func startEtcd(t *testing.T) *member {
	t.Helper()
	config := embed.NewConfig()
	config.Dir, config.UnsafeNoFsync, config.TickMs, config.ElectionMs = filepath.Join(t.TempDir(), "data"), true, 10, 50
	config.ListenClientUrls, config.ListenPeerUrls = nil, []url.URL{{Scheme: "http", Host: "127.0.0.1:0"}}
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	server, err := embed.StartEtcd(config)
	check(t, err)
	t.Cleanup(server.Close)
	<-server.Server.ReadyNotify()
	return &member{t: t, client: v3client.New(server.Server), server: server, dir: config.Dir}
}

func (m *member) put(key string, value []byte) {
	must(m.client.Put(m.t.Context(), key, string(value)))
}

func (m *member) delete(key string) (revision int64) {
	return must(m.client.Delete(m.t.Context(), key)).Header.Revision
}

func (m *member) snapshot() []byte {
	stream := must(m.client.Snapshot(m.t.Context()))
	defer stream.Close()
	return must(io.ReadAll(stream))
}

// rawCopy returns the member's own file.
func (m *member) rawCopy() []byte {
	m.server.Server.Backend().ForceCommit()
	return must(os.ReadFile(filepath.Join(m.dir, "member/snap/db")))
}

// putCluster stores the least that a drill looks for.
func (m *member) putCluster(bundle *secrets.Bundle) {
	m.put("/registry/namespaces/kube-system", stored(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "kube-system", UID: clusterUID}}))
	m.put("/registry/secrets/default/a", inSecretbox(bundle))
}

// stored encodes an object as the API server does.
func stored(object runtime.Object) []byte {
	return must(runtime.Encode(protobuf.NewSerializer(nil, nil), object))
}

func aSecret() []byte {
	return stored(&corev1.Secret{Data: map[string][]byte{"password": []byte("hunter2")}})
}

func inSecretbox(bundle *secrets.Bundle) []byte {
	key, nonce := must(base64.StdEncoding.DecodeString(bundle.Machinery().Secrets.SecretboxEncryptionSecret)), noise(24)
	return secretbox.Seal(append([]byte("k8s:enc:secretbox:v1:key2:"), nonce...), aSecret(), (*[24]byte)(nonce), (*[32]byte)(key))
}

func inAESCBC(bundle *secrets.Bundle) []byte {
	key, iv, text := must(base64.StdEncoding.DecodeString(bundle.Machinery().Secrets.AESCBCEncryptionSecret)), noise(aes.BlockSize), aSecret()
	padding := aes.BlockSize - len(text)%aes.BlockSize
	text = append(text, bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(must(aes.NewCipher(key)), iv).CryptBlocks(text, text)
	return slices.Concat([]byte("k8s:enc:aescbc:v1:key1:"), iv, text)
}

// asAESCBC returns secrets whose one key is of the kind that older clusters have.
func asAESCBC(bundle *secrets.Bundle) *secrets.Bundle {
	return must(secrets.Parse(bytes.Replace(must(bundle.Marshal()), []byte("secretboxencryptionsecret"), []byte("aescbcencryptionsecret"), 1)))
}
