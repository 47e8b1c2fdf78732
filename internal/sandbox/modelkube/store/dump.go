package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"lemnos.dev/lemnos/internal/sandbox/backend"
)

const (
	registry = "/registry/"
	// compactionKey is one that a real API server writes, here to hold the latest
	// revision if no object does.
	compactionKey = "compact_rev_key"
)

// directories holds the resources that are not stored under their own names.
var directories = map[string]string{
	"endpoints": "services/endpoints", "ingresses": "ingress", "nodes": "minions", "replicationcontrollers": "controllers", "services": "services/specs",
}

var storage = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// note lets a Store load an encrypted Secret without its key.
type note struct {
	Seal  seal
	Plain []byte
}

// Clone implements [backend.Database].
func (s *Store) Clone() backend.Database {
	s.mu.Lock()
	defer s.mu.Unlock()
	copied := &Store{revision: s.revision, tables: make(map[string][]Object, len(s.tables)), seals: maps.Clone(s.seals)}
	for name, table := range s.tables {
		copied.tables[name] = slices.Clone(table)
	}
	return copied
}

// Dump implements [backend.Database], with the API server's keys and encodings.
func (s *Store) Dump() (dump backend.Dump, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	notes := map[string]note{}
	for name, table := range s.tables {
		for _, object := range table {
			entry := backend.Entry{Key: keyOf(name, object)}
			entry.Revision, _ = strconv.ParseUint(object.GetResourceVersion(), 10, 64) // the Store has set it
			if entry.Value, err = encode(object); err != nil {
				return dump, fmt.Errorf("encode %s: %w", entry.Key, err)
			}
			if sealed, ok := s.seals[object.GetUID()]; ok {
				notes[entry.Key], entry.Value = note{sealed, entry.Value}, sealed.stored
			}
			dump.Entries = append(dump.Entries, entry)
		}
	}
	slices.SortFunc(dump.Entries, func(a, b backend.Entry) int { return cmp.Compare(a.Revision, b.Revision) })
	if n := len(dump.Entries); n == 0 || dump.Entries[n-1].Revision < s.revision {
		dump.Entries = append(dump.Entries, backend.Entry{Key: compactionKey, Value: []byte("0"), Revision: s.revision})
	}
	dump.Notes, err = json.Marshal(notes)
	return dump, err
}

// Load implements [backend.Database].
func (s *Store) Load(dump backend.Dump) error {
	var notes map[string]note
	if err := json.Unmarshal(dump.Notes, &notes); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.history, s.tables, s.seals = nil, map[string][]Object{}, map[types.UID]seal{}
	for _, entry := range dump.Entries {
		if s.revision = entry.Revision; !strings.HasPrefix(entry.Key, registry) {
			continue
		}
		n, sealed := notes[entry.Key]
		if sealed {
			n.Seal.stored, entry.Value = entry.Value, n.Plain
		}
		table, object, err := decode(entry)
		if err != nil {
			return fmt.Errorf("decode %s: %w", entry.Key, err)
		}
		if sealed {
			s.seals[object.GetUID()] = n.Seal
		}
		object.SetResourceVersion(formatVersion(entry.Revision))
		s.tables[table] = append(s.tables[table], object)
	}
	for _, table := range s.tables {
		slices.SortFunc(table, func(a, b Object) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		})
	}
	return nil
}

// keyOf puts a built-in kind under its resource, and any other under its group too.
func keyOf(table string, object Object) string {
	var directory string
	if kind := builtIn().byType[reflect.TypeOf(object).Elem()]; kind != nil {
		directory = cmp.Or(directories[kind.Resource], kind.Resource)
	} else {
		resource, _, _ := strings.Cut(table, ".")
		directory = object.GetObjectKind().GroupVersionKind().Group + "/" + resource
	}
	return path.Join(registry, directory, object.GetNamespace(), object.GetName())
}

// encode leaves the resource version out, since that is the key's revision.
func encode(object Object) ([]byte, error) {
	object = clone(object)
	object.SetResourceVersion("")
	if untyped, ok := object.(*unstructured.Unstructured); ok {
		return untyped.MarshalJSON()
	}
	return runtime.Encode(storage, object)
}

func decode(entry backend.Entry) (table string, object Object, err error) {
	if typed, _, _ := storage.RecognizesData(entry.Value); typed { // it fails on nothing
		decoded, name, err := storage.Decode(entry.Value, nil, nil)
		if err != nil {
			return "", nil, err
		}
		object, ok := decoded.(Object)
		kind := builtIn().byName[[2]string{name.GroupVersion().String(), name.Kind}]
		if !ok || kind == nil {
			return "", nil, fmt.Errorf("%s is not a known kind", name)
		}
		object.GetObjectKind().SetGroupVersionKind(*name)
		return kind.table, object, nil
	}

	untyped := &unstructured.Unstructured{}
	if err := untyped.UnmarshalJSON(entry.Value); err != nil {
		return "", nil, err
	}
	if untyped.GroupVersionKind() == definitions.GroupVersionKind {
		return definitions.table, untyped, nil
	}
	group, rest, _ := strings.Cut(strings.TrimPrefix(entry.Key, registry), "/")
	resource, _, _ := strings.Cut(rest, "/")
	return resource + "." + group, untyped, nil
}
