package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"lemnos.dev/lemnos/internal/backup/etcddb"
	"lemnos.dev/lemnos/internal/secrets"
)

// Report is what the restore drill found in a database.
type Report struct {
	// SHA256, in hex, and Size are of the whole file.
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	// Raw is set for a copy of member/snap/db. It had no checksum from etcd, and
	// Talos must be told to skip that check.
	Raw      bool  `json:"raw"`
	Revision int64 `json:"revision"`

	// Keys counts etcd's live keys, and Objects those that belong to Kubernetes.
	Keys    int `json:"keys"`
	Objects int `json:"objects"`
	// Resources counts the objects by resource, such as "pods".
	Resources map[string]int `json:"resources"`
	// ClusterUID is the UID of the Namespace kube-system, or empty.
	ClusterUID string       `json:"clusterUID,omitempty"`
	Secrets    SecretsCheck `json:"secrets"`
}

const (
	registry     = "/registry/"
	kubeSystem   = registry + "namespaces/kube-system"
	secretsUnder = registry + "secrets/"
)

// protobufMagic starts a Kubernetes object that is stored as protobuf.
var protobufMagic = []byte("k8s\x00")

func (r *Report) inspect(ctx context.Context, file io.ReaderAt, current *secrets.Bundle) (err error) {
	keys, live := keyringOf(current), map[string]reading{}
	r.Revision, err = etcddb.Scan(ctx, file, r.Size, func(c etcddb.Change) {
		switch {
		case c.Deleted:
			delete(live, c.Key)
		case strings.HasPrefix(c.Key, secretsUnder):
			live[c.Key] = keys.read(c.Value)
		default:
			live[c.Key] = notASecret
		}
		if c.Key == kubeSystem {
			r.ClusterUID = uidOf(c.Value)
		}
	})
	if errors.Is(err, etcddb.ErrDamaged) {
		return damagedDatabase{err}
	} else if err != nil {
		return err
	}

	r.Keys, r.Resources = len(live), map[string]int{}
	readings := map[reading]int{}
	for key, how := range live {
		if path, ok := strings.CutPrefix(key, registry); ok {
			r.Objects++
			r.Resources[resourceOf(path)]++
			readings[how]++
		}
	}
	r.Secrets, err = judgeSecrets(readings, current != nil)
	return err
}

// damagedDatabase is an ErrDamaged whose message says so already.
type damagedDatabase struct{ error }

func (damagedDatabase) Is(target error) bool { return target == ErrDamaged }

// renamed holds the resources that the API server stores under another name.
var renamed = map[string]string{
	"minions": "nodes", "controllers": "replicationcontrollers", "ingress": "ingresses",
	"services/specs": "services", "services/endpoints": "endpoints",
}

func resourceOf(path string) string {
	name, rest, _ := strings.Cut(path, "/")
	second, _, _ := strings.Cut(rest, "/")
	switch {
	case strings.Contains(name, "."): // An API group.
		name = second + "." + name
	case name == "services":
		name += "/" + second
	}
	if usual, ok := renamed[name]; ok {
		return usual
	}
	if !printable(name) {
		return fmt.Sprintf("%q", name)
	}
	return name
}

func uidOf(stored []byte) string {
	var object metav1.PartialObjectMetadata
	if message, ok := bytes.CutPrefix(stored, protobufMagic); ok {
		var envelope runtime.Unknown
		if envelope.Unmarshal(message) != nil || object.Unmarshal(envelope.Raw) != nil {
			return ""
		}
	} else if json.Unmarshal(stored, &object) != nil {
		return ""
	}
	return string(object.UID)
}
