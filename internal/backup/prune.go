package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/store"
)

// Retention says which sets of one kind and series to keep. A set goes when it is beyond either
// limit, and zero is no limit.
type Retention struct {
	Count  int
	MaxAge time.Duration
}

const (
	// abandonedAfter is how long an unfinished set lies untouched before it counts as failed.
	abandonedAfter = 24 * time.Hour
	// clockSkew is how far in the future a set may be and still count as the newest.
	clockSkew = time.Hour
)

// virtues are what a restore can need of a set. The last set that has one stays.
var virtues = []func(*Manifest) bool{
	func(*Manifest) bool { return true },
	func(m *Manifest) bool { return !m.Raw },
	func(m *Manifest) bool { return m.HasSecrets },
	(*Manifest).HasConfigs,
	func(m *Manifest) bool { return len(m.Nodes) > 0 && len(m.MissingConfigs()) == 0 },
}

// Prune removes the sets that are beyond the limits, and what failed backups left
// more than a day ago. It returns the IDs that it removed, also after an error.
// With no limit it removes nothing. It needs no key. Only sets of the kind and
// the series of latest, the set just written, are counted or removed.
//
// Whatever the limits, it keeps the newest set whose objects match their
// checksums, and likewise the newest with the secrets and with the configs. It
// leaves alone all that it does not fully understand: Salvage sets, damaged ones,
// later formats, and those that latest does not continue.
func (r *Repository) Prune(ctx context.Context, latest *Manifest, keep Retention, now time.Time) (removed []string, err error) {
	switch {
	case r.Cluster == "":
		return nil, errors.New("prune: no cluster is named")
	case keep.Count <= 0 && keep.MaxAge <= 0, latest.Kind == Salvage:
		return nil, nil
	}
	entries, err := r.List(ctx)
	if err != nil {
		return nil, fmt.Errorf("prune: %w", err)
	}
	sets := subjects(entries, latest, now)
	if len(sets) == 0 {
		return nil, nil
	}
	doomed, err := r.expired(ctx, sets, keep, now)
	if err != nil {
		return nil, fmt.Errorf("prune: %w", err)
	}

	for _, e := range entries {
		if doomed[e.ID] || e.Kind == latest.Kind && e.abandoned(now) && e.ID < sets[0].ID {
			if err := r.remove(ctx, &e); err != nil {
				return removed, fmt.Errorf("remove the backup %s: %w", e.ID, err)
			}
			removed = append(removed, e.ID)
		}
	}
	// This only saves space, and a bucket's policy may well forbid it.
	_ = r.Store.Sweep(ctx, clusterDir(r.Cluster), func(o store.Object) bool {
		// Some servers give no time for an upload, so the ID's counts too.
		_, id, _, ours := parseKey(o.Key)
		began, _, _ := parseID(id)
		return ours && now.Sub(began) > abandonedAfter && now.Sub(o.Modified) > abandonedAfter
	})
	return removed, nil
}

// subjects returns the sets that retention applies to, newest first.
func subjects(entries []Entry, latest *Manifest, now time.Time) (sets []*Manifest) {
	for _, e := range slices.Backward(entries) {
		if e.State == Complete && e.Kind == latest.Kind && e.Manifest.Series == latest.Series &&
			!e.Time.After(now.Add(clockSkew)) && latest.continues(e.Manifest) {
			sets = append(sets, e.Manifest)
		}
	}
	return sets
}

// continues reports whether two sets are of one cluster in one life. A name and
// even the secrets outlive a reset, and the backups of an empty cluster must not
// push out those of the one that it has replaced.
func (m *Manifest) continues(earlier *Manifest) bool {
	switch {
	case earlier.HasSecrets && earlier.CAs.Etcd != m.CAs.Etcd:
		return false
	case earlier.ClusterUID != "":
		return earlier.ClusterUID == m.ClusterUID
	}
	// This is all that the role os:etcd:backup can tell.
	return earlier.RaftIndex <= m.RaftIndex
}

// expired returns the IDs of the sets that may go.
func (r *Repository) expired(ctx context.Context, sets []*Manifest, keep Retention, now time.Time) (map[string]bool, error) {
	doomed, verdicts := map[string]bool{}, map[string]error{}
	for i, m := range sets {
		doomed[m.ID] = keep.Count > 0 && i >= keep.Count || keep.MaxAge > 0 && now.Sub(m.Time) > keep.MaxAge
	}
	for _, has := range virtues {
		if !slices.ContainsFunc(sets, func(m *Manifest) bool { return doomed[m.ID] && has(m) }) {
			continue
		}
		for _, m := range sets {
			if !has(m) {
				continue
			}
			verdict, known := verdicts[m.ID]
			if !known {
				verdict = r.intact(ctx, m)
			}
			if doomed[m.ID], verdicts[m.ID] = false, verdict; verdict == nil {
				break
			} else if !errors.Is(verdict, ErrDamaged) {
				return nil, verdict
			}
		}
	}
	return doomed, nil
}

func (e *Entry) abandoned(now time.Time) bool {
	touched := e.Time
	for _, o := range e.objects {
		if o.Modified.After(touched) {
			touched = o.Modified
		}
	}
	return e.State == Incomplete && now.Sub(touched) > abandonedAfter
}

// remove deletes the manifest first, so that what a failure leaves is no set.
func (r *Repository) remove(ctx context.Context, e *Entry) error {
	for _, name := range objectNames {
		if o, ok := e.objects[name]; ok {
			if err := r.Store.Delete(ctx, o.Key); err != nil {
				return err
			}
		}
	}
	return nil
}
