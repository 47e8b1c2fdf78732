package journal

import (
	"cmp"
	"maps"
)

// Copy is a front end's journal.
type Copy struct {
	// Current includes what was written while the cluster could not be reached.
	Current Journal `json:"current"`
	// Synced is the cluster's journal as it was last read or written.
	Synced Journal `json:"synced"`
}

// Merge brings in the cluster's journal. What the front end changed alone is
// kept; where both sides changed an entry the cluster's stands, since only a
// run that could reach the cluster can have written it.
func (c Copy) Merge(shared Journal) Copy {
	merged := c.merge(shared)
	merged.Current.Requests = mergeRequests(shared.Requests, c.Current.Requests)
	return merged
}

func (c Copy) merge(shared Journal) Copy {
	switch ours, theirs := c.Current.Restore, shared.Restore; {
	case theirs.sent() && theirs.Began.After(ours.Began) && theirs != c.Synced.Restore:
		// Somebody else has restored the cluster, so the copy is from another life.
		return Copy{Current: shared, Synced: shared}
	case ours.Stage == Recovering && (theirs.Began != ours.Began || !theirs.sent()):
		return c.overBackup(shared)
	}

	// The cluster's journal is behind what it once was: it has been deleted,
	// or etcd was restored or formed anew. The copy knows better.
	if shared.Revision < c.Synced.Revision {
		c.Synced = shared
	}
	if shared.Revision == c.Synced.Revision && shared.Equal(c.Synced) {
		return Copy{Current: c.Current, Synced: shared}
	}

	merged := shared.Clone()
	merged.Formed = shared.Formed || c.Current.Formed
	if merged.Cluster == "" {
		merged.Cluster = c.Current.Cluster
	}
	merged.Bootstrap = pick(c.Synced.Bootstrap, c.Current.Bootstrap, shared.Bootstrap)
	merged.Restore = pick(c.Synced.Restore, c.Current.Restore, shared.Restore)
	merged.Rotation = pick(c.Synced.Rotation, c.Current.Rotation, shared.Rotation)
	merged.Manager = pick(c.Synced.Manager, c.Current.Manager, shared.Manager)
	if maps.Equal(shared.Manifests, c.Synced.Manifests) {
		merged.Manifests = c.Current.Manifests
	}
	if maps.Equal(shared.Replaced, c.Synced.Replaced) {
		merged.Replaced = c.Current.Replaced
	}

	names := maps.Clone(c.Current.Machines)
	if names == nil {
		names = map[string]Machine{}
	}
	maps.Copy(names, c.Synced.Machines)
	for name := range names {
		if !shared.Machines[name].equal(c.Synced.Machines[name]) {
			continue
		}
		if ours, ok := c.Current.Machines[name]; ok {
			merged.Edit(name, func(m *Machine) { *m = ours })
		} else {
			delete(merged.Machines, name)
		}
	}
	return Copy{Current: merged, Synced: shared}
}

// pick returns our value of an entry, unless the cluster's has changed.
func pick[T comparable](synced, ours, shared T) T {
	if shared == synced {
		return ours
	}
	return shared
}

// overBackup merges with the journal that a restore has just brought back. That
// one describes the objects in etcd, but knows the machines only as they were.
func (c Copy) overBackup(old Journal) Copy {
	merged := c.Current.Clone()
	merged.Manifests, merged.Manager = old.Manifests, cmp.Or(merged.Manager, old.Manager)
	for name, record := range old.Machines {
		if _, known := merged.Machines[name]; !known {
			record.Member, record.Staged, record.Pending, record.Failed = 0, "", Pending{}, Pending{}
			merged.Edit(name, func(m *Machine) { *m = record })
		}
	}
	return Copy{Current: merged, Synced: old}
}
