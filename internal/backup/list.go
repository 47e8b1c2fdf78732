package backup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/store"
)

// State is what can be told of a set without a key, and without reading its objects.
type State string

// The states of a set.
const (
	// Complete is a set with a manifest, and objects of the sizes that it gives.
	Complete State = "complete"
	// Incomplete is a set with no manifest: it is being written, or it failed.
	Incomplete  State = "incomplete"
	Damaged     State = "damaged"
	LaterFormat State = "later-format"
)

// Entry is a set in a listing.
type Entry struct {
	Cluster string    `json:"cluster"`
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	// Size is the bytes that the set takes in the store.
	Size  int64 `json:"size"`
	State State `json:"state"`
	// Problem says why a set is Damaged or of a LaterFormat.
	Problem string `json:"problem,omitempty"`
	// Manifest is nil unless the set is Complete. Only Open shows that it is unaltered.
	Manifest *Manifest `json:"manifest,omitempty"`

	objects map[string]store.Object
}

// listers is how many manifests are read at once.
const listers = 8

// List returns every set, by cluster and then oldest first. It needs no key. A set
// that cannot be used is an entry too; an error is the store's.
func (r *Repository) List(ctx context.Context) ([]Entry, error) {
	entries, err := r.find(ctx)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listers)
	for i := range entries {
		if e := &entries[i]; e.hasManifest() {
			group.Go(func() error { return r.judge(ctx, e) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return entries, nil
}

// find groups the store's keys into sets, and reads none of them.
func (r *Repository) find(ctx context.Context) ([]Entry, error) {
	objects, err := r.Store.List(ctx, clusterDir(r.Cluster))
	if err != nil {
		return nil, err
	}
	sets := map[[2]string]Entry{}
	for _, o := range objects {
		cluster, id, name, ours := parseKey(o.Key)
		if !ours {
			continue
		}
		e, known := sets[[2]string{cluster, id}]
		if !known {
			e = Entry{Cluster: cluster, ID: id, State: Incomplete, objects: map[string]store.Object{}}
			e.Time, e.Kind, _ = parseID(id)
		}
		e.objects[name], e.Size = o, e.Size+o.Size
		sets[[2]string{cluster, id}] = e
	}
	return slices.SortedFunc(maps.Values(sets), func(a, b Entry) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.ID, b.ID))
	}), nil
}

func (e *Entry) hasManifest() bool {
	_, ok := e.objects[manifestObject]
	return ok
}

func (r *Repository) judge(ctx context.Context, e *Entry) error {
	m, err := r.manifest(ctx, e)
	if err == nil && m.HasDatabase() {
		err = e.checkSize(m.object(databaseObject), m.Database.Size)
	}
	if err == nil {
		err = e.checkSize(m.object(archiveObject), m.Archive.Size)
	}
	switch {
	case err == nil:
		e.State, e.Manifest = Complete, m
	case errors.Is(err, store.ErrNotFound): // It is being pruned.
	case errors.Is(err, ErrLaterFormat):
		e.State, e.Problem = LaterFormat, err.Error()
	case errors.Is(err, ErrDamaged):
		e.State, e.Problem = Damaged, err.Error()
	default:
		return err
	}
	return nil
}

func (e *Entry) checkSize(name string, want int64) error {
	switch o, ok := e.objects[name]; {
	case !ok:
		return damaged("%s is missing", name)
	case o.Size != want:
		return wrongSize(name, o.Size, want)
	}
	return nil
}

func (r *Repository) manifest(ctx context.Context, e *Entry) (*Manifest, error) {
	body, err := r.Store.Get(ctx, objectKey(e.Cluster, e.ID, manifestObject))
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, maxManifestSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxManifestSize {
		return nil, damaged("%s is larger than %d MiB", manifestObject, maxManifestSize>>20)
	}
	m, err := decodeManifest(data)
	if err == nil && (m.Cluster != e.Cluster || m.ID != e.ID) {
		return nil, damaged("%s is that of another backup, %s of %s", manifestObject, m.ID, m.Cluster)
	}
	return m, err
}
