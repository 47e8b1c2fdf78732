package backup

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// Format is the format of the sets that this version writes, and the latest that it reads.
const Format = 1

// Limits on what a set holds, which reading and writing share.
const (
	maxManifestSize = 8 << 20
	maxArchiveSize  = 512 << 20
	// etcd's own advice is 8 GiB at most.
	maxDatabaseSize = 256 << 30
)

// Manifest describes a set. It holds no secret.
type Manifest struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Cluster string    `json:"cluster"`
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	// Series is that of the Repository which wrote it.
	Series string `json:"series,omitempty"`

	// ClusterUID is that of the Namespace kube-system, and empty if unknown.
	ClusterUID  string `json:"clusterUID,omitempty"`
	Member      string `json:"member,omitempty"`
	EtcdVersion string `json:"etcdVersion,omitempty"`
	// Revision is the least that the database holds. Zero is unknown.
	Revision  int64  `json:"revision,omitempty"`
	RaftIndex uint64 `json:"raftIndex,omitempty"`
	Raw       bool   `json:"raw,omitempty"`

	// HasSecrets says whether the set holds the cluster's secrets. CAs is zero if not.
	HasSecrets bool         `json:"hasSecrets"`
	CAs        Fingerprints `json:"caFingerprints,omitzero"`
	// Rotating names the key that was being rotated. The set then has the old and the new.
	Rotating secrets.Key  `json:"rotating,omitempty"`
	Nodes    []NodeRecord `json:"nodes"`
	// Recipients is empty if the set is not encrypted.
	Recipients []string `json:"recipients,omitempty"`

	// Snapshot is of the database as Talos gave it, and Database of the object that holds it.
	// Both are zero in a Configs set.
	Snapshot Checksum `json:"snapshot,omitzero"`
	Database Checksum `json:"database,omitzero"`
	// Archive is zero in the copy of the manifest that is inside the archive.
	Archive Checksum `json:"archive,omitzero"`
}

// Checksum identifies some bytes. SHA256 is in hex, as sha256sum prints it.
type Checksum struct {
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// NodeRecord is what a manifest says of a node.
type NodeRecord struct {
	Name string `json:"name"`
	// Role is RoleControlPlane or RoleWorker.
	Role       string          `json:"role"`
	Talos      version.Version `json:"talos,omitzero"`
	Kubernetes version.Version `json:"kubernetes,omitzero"`
	// HasConfig is false if the node's config could not be read.
	HasConfig bool `json:"hasConfig"`
}

// The roles of nodes, in Talos's own words.
const (
	RoleControlPlane = "controlplane"
	RoleWorker       = "worker"
)

// Fingerprints identify a cluster's authorities, each as "sha256:" and the hex
// digest of its certificate.
type Fingerprints struct {
	Talos      string `json:"talos"`
	Kubernetes string `json:"kubernetes"`
	Etcd       string `json:"etcd"`
}

// FingerprintsOf returns what a manifest records of some secrets, and zero for nil.
func FingerprintsOf(bundle *secrets.Bundle) Fingerprints {
	if bundle == nil {
		return Fingerprints{}
	}
	certs := bundle.Machinery().Certs
	return Fingerprints{Talos: fingerprint(certs.OS.Crt), Kubernetes: fingerprint(certs.K8s.Crt), Etcd: fingerprint(certs.Etcd.Crt)}
}

func fingerprint(certificate []byte) string {
	if block, _ := pem.Decode(certificate); block != nil {
		certificate = block.Bytes
	}
	sum := sha256.Sum256(certificate)
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Encrypted reports whether the set needs a key.
func (m *Manifest) Encrypted() bool { return len(m.Recipients) > 0 }

// HasDatabase reports whether etcd can be restored from the set.
func (m *Manifest) HasDatabase() bool { return m.Kind != Configs }

// HasConfigs reports whether the set holds the config of any node.
func (m *Manifest) HasConfigs() bool { return len(m.MissingConfigs()) < len(m.Nodes) }

// Size returns the bytes that the set takes in its store, apart from the manifest.
func (m *Manifest) Size() int64 { return m.Database.Size + m.Archive.Size }

// MissingConfigs names the nodes whose config could not be read.
func (m *Manifest) MissingConfigs() (nodes []string) {
	for _, n := range m.Nodes {
		if !n.HasConfig {
			nodes = append(nodes, n.Name)
		}
	}
	return nodes
}

// object returns the name under which this set keeps one of its objects.
func (m *Manifest) object(name string) string {
	if m.Encrypted() && name != manifestObject {
		return name + encryptedSuffix
	}
	return name
}

func (m *Manifest) key(name string) string { return objectKey(m.Cluster, m.ID, m.object(name)) }

func (m *Manifest) encode() ([]byte, error) {
	data, err := json.MarshalIndent(m, "", "  ")
	if err == nil && len(data) >= maxManifestSize {
		err = errors.New("it is too large")
	}
	if err != nil {
		return nil, fmt.Errorf("encode the manifest: %w", err)
	}
	return append(data, '\n'), nil
}

func decodeManifest(data []byte) (*Manifest, error) {
	var head struct {
		Format int `json:"format"`
	}
	if json.Unmarshal(data, &head) == nil && head.Format > Format {
		return nil, fmt.Errorf("%w, in format %d: this one reads up to format %d", ErrLaterFormat, head.Format, Format)
	}
	m := &Manifest{}
	if json.Unmarshal(data, m) != nil || m.Format < 1 {
		return nil, damaged("%s is not a manifest", manifestObject)
	}
	if err := m.check(); err != nil {
		return nil, damaged("in %s, %v", manifestObject, err)
	}
	return m, nil
}

// nodeName is safe as the name of a file.
var nodeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// check refuses what would be unsafe to print, or to use as a name or a limit.
func (m *Manifest) check() error {
	texts := append([]string{m.Cluster, m.Series, m.ClusterUID, string(m.Rotating), m.Member, m.EtcdVersion, m.CAs.Talos, m.CAs.Kubernetes, m.CAs.Etcd}, m.Recipients...)
	switch at, kind, ok := parseID(m.ID); {
	case !ok || kind != m.Kind || !at.Equal(m.Time):
		return errors.New("the ID, kind and time do not agree")
	case m.Cluster == "":
		return errors.New("the cluster has no name")
	case slices.ContainsFunc(texts, func(s string) bool { return !printable(s) }):
		return errors.New("a name has control characters")
	case m.Snapshot.Size < 0 || m.Snapshot.Size > maxDatabaseSize:
		return errors.New("the size of the database is out of range")
	case !m.HasDatabase() && !m.HasConfigs():
		return errors.New("there is neither a database nor a machine config")
	}
	seen := map[string]bool{}
	for _, n := range m.Nodes {
		if len(n.Name) > 253 || !nodeName.MatchString(n.Name) || seen[n.Name] || n.Role != RoleControlPlane && n.Role != RoleWorker {
			return fmt.Errorf("the node %.80q is invalid or repeated", n.Name)
		}
		seen[n.Name] = true
	}
	return nil
}

func printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, unicode.IsControl)
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
