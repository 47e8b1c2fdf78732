package journal_test

import (
	"fmt"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/engine/journal"
)

func TestARequestNeverGoesBack(t *testing.T) {
	at := time.Unix(1, 0).UTC()
	stages := []journal.Request{{At: at, Parts: 1}, {At: at, Parts: 2}, {At: at, Ended: true, Failure: "RunFailed"}}
	knowing := func(r journal.Request) (j journal.Journal) {
		j.Advance("key", r)
		return j
	}
	for i, ours := range stages {
		for k, theirs := range stages {
			advanced, want := knowing(ours), stages[max(i, k)]
			advanced.Advance("key", theirs)
			// The cluster's journal may be one that a restore has brought back.
			merged := journal.Copy{Current: knowing(ours), Synced: knowing(ours)}.Merge(knowing(theirs)).Current
			if advanced.Requests["key"] != want || merged.Requests["key"] != want {
				t.Errorf("%+v and %+v give %+v, and merged %+v", ours, theirs, advanced.Requests, merged.Requests)
			}
		}
	}
}

func TestTheOldestRequestIsForgottenFirst(t *testing.T) {
	var j journal.Journal
	for i := range journal.MaxRequests + 1 {
		j.Advance(fmt.Sprint(9999-i), journal.Request{At: time.Unix(int64(i), 0), Ended: true})
	}
	if len(j.Requests) != journal.MaxRequests || j.Requests["9999"].Ended {
		t.Errorf("it knows %d, and of the oldest %+v", len(j.Requests), j.Requests["9999"])
	}
}
