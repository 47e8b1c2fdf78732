package backup

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// The objects of a set. The first two end in encryptedSuffix if they are encrypted.
const (
	databaseObject  = "etcd.zst"
	archiveObject   = "cluster.tar.zst"
	manifestObject  = "manifest.json"
	encryptedSuffix = ".age"
)

var objectNames = []string{manifestObject, databaseObject, databaseObject + encryptedSuffix, archiveObject, archiveObject + encryptedSuffix}

const idTime = "20060102T150405.000Z"

// An ID has the set's time and kind, so that the latest set is known even if its
// manifest cannot be read.
var idSyntax = regexp.MustCompile(`^\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{8}(?:-(` + string(Salvage+"|"+Configs) + `))?$`)

func newID(at time.Time, kind Kind) string {
	var random [4]byte
	rand.Read(random[:])
	id := at.UTC().Format(idTime) + "-" + hex.EncodeToString(random[:])
	if kind != Regular {
		id += "-" + string(kind)
	}
	return id
}

func parseID(id string) (at time.Time, kind Kind, ok bool) {
	match := idSyntax.FindStringSubmatch(id)
	if match == nil {
		return time.Time{}, "", false
	}
	at, err := time.Parse(idTime, id[:len(idTime)])
	return at, cmp.Or(Kind(match[1]), Regular), err == nil
}

// clusterDir spells a cluster's name, which can be any text, as one part of a key.
func clusterDir(cluster string) string {
	var dir strings.Builder
	for i, c := range []byte(cluster) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.' && i > 0 {
			dir.WriteByte(c)
		} else {
			fmt.Fprintf(&dir, "%%%02X", c)
		}
	}
	return dir.String()
}

func objectKey(cluster, id, name string) string { return clusterDir(cluster) + "/" + id + "/" + name }

// parseKey recognises the keys that objectKey gives for a set. All others belong
// to someone else.
func parseKey(key string) (cluster, id, name string, ok bool) {
	parts := strings.Split(key, "/")
	if len(parts) != 3 {
		return "", "", "", false
	}
	cluster, err := url.PathUnescape(parts[0])
	_, _, ok = parseID(parts[1])
	return cluster, parts[1], parts[2],
		ok && err == nil && cluster != "" && printable(cluster) && clusterDir(cluster) == parts[0] && slices.Contains(objectNames, parts[2])
}
