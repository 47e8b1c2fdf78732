package history

import (
	"fmt"
	"strings"
	"testing"

	"lemnos.dev/lemnos/api/v1alpha1"
)

func TestEachTalosVersionBeginsARevision(t *testing.T) {
	log := &v1alpha1.ClusterLog{}
	for _, entry := range []string{"a v1.12.6", "b v1.12.6", "c v1.12.7", "a v1.12.7", "d ", "e v1.12.6"} {
		id, talos, _ := strings.Cut(entry, " ")
		add(log, talos, v1alpha1.LogEntry{ID: id})
	}
	var got strings.Builder
	for _, r := range log.Revisions {
		fmt.Fprintf(&got, " %d=%s:", r.Number, r.TalosVersion)
		for _, e := range r.Entries {
			got.WriteString(e.ID)
		}
	}
	if want := " 1=v1.12.6:ab 2=v1.12.7:cd 3=v1.12.6:e"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

func TestALogStaysWithinItsBoundsAndKeepsEveryRevision(t *testing.T) {
	nodes := make([]v1alpha1.NodeResult, 200)
	for i := range nodes {
		nodes[i] = v1alpha1.NodeResult{Name: fmt.Sprint("node-", i), State: "done", Message: strings.Repeat("x", 100)}
	}
	log := &v1alpha1.ClusterLog{}
	const revisions, each = 4, maxEntries + 5
	for i := range revisions * each {
		add(log, fmt.Sprint("v1.12.", i/each), v1alpha1.LogEntry{ID: fmt.Sprint(i), Message: strings.Repeat("y", 2000), Nodes: nodes})
	}
	if size := size(log.Revisions); size > maxBytes || size < maxBytes*9/10 || len(log.Revisions) != revisions {
		t.Fatalf("%d bytes in %d revisions", size, len(log.Revisions))
	}
	for i, r := range log.Revisions {
		if last := r.Entries[len(r.Entries)-1]; last.ID != fmt.Sprint((i+1)*each-1) || int(r.Dropped)+len(r.Entries) != each || len(r.Entries) > maxEntries {
			t.Errorf("revision %d ends with %s, has %d entries and has dropped %d", r.Number, last.ID, len(r.Entries), r.Dropped)
		}
	}
}

func TestAFailureThatRepeatsIsOneEntry(t *testing.T) {
	log := &v1alpha1.ClusterLog{}
	for i := range 3 * maxEntries {
		add(log, "v1.12.6", v1alpha1.LogEntry{ID: fmt.Sprint(i), Result: v1alpha1.RunFailed, Origin: v1alpha1.Origin{Generation: int64(min(i, 1))}})
	}
	if entries := log.Revisions[0].Entries; len(entries) != 2 || entries[1].Repeats != 3*maxEntries-2 {
		t.Errorf("got %+v", entries)
	}
}
