package journal

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// MaxRequests is how many requests a journal remembers. The oldest go first.
const MaxRequests = 1000

// Request is how far one of the operator's requests has come. That never goes
// back, whatever becomes of the cluster or of a copy of the journal.
type Request struct {
	// At is when it last moved, in UTC and whole seconds.
	At time.Time `json:"at"`
	// Parts counts those that are done, and must not be done again.
	Parts int `json:"parts,omitempty"`
	// Ended is set once it will do nothing more, and Failure if it has not succeeded.
	Ended   bool   `json:"ended,omitempty"`
	Failure string `json:"failure,omitempty"`
}

func (r Request) beyond(other Request) bool {
	return !other.Ended && (r.Ended || r.Parts > other.Parts)
}

// Advance records a request, unless the journal knows it to have come as far.
func (j *Journal) Advance(key string, r Request) {
	r.At = r.At.UTC().Truncate(time.Second)
	j.Requests = mergeRequests(j.Requests, map[string]Request{key: r})
}

func mergeRequests(ours, theirs map[string]Request) map[string]Request {
	if len(theirs) == 0 {
		return ours
	}
	merged := maps.Clone(theirs)
	for key, r := range ours {
		if other, known := merged[key]; !known || !other.beyond(r) {
			merged[key] = r
		}
	}
	if excess := len(merged) - MaxRequests; excess > 0 {
		byAge := func(a, b string) int { return cmp.Or(merged[a].At.Compare(merged[b].At), cmp.Compare(a, b)) }
		for _, key := range slices.SortedFunc(maps.Keys(merged), byAge)[:excess] {
			delete(merged, key)
		}
	}
	return merged
}
