package journal_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"lemnos.dev/lemnos/internal/engine/journal"
)

// The file was written by the release that introduced its format. Never edit it.
func TestAStoredJournalOpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-1.json")
	if err != nil {
		t.Fatal(err)
	}
	j, err := journal.Decode[journal.Journal](stored)
	if err != nil {
		t.Fatal(err)
	}
	got, err := journal.Encode(j)
	var want bytes.Buffer
	if compactErr := json.Compact(&want, stored); err != nil || compactErr != nil || !bytes.Equal(got, want.Bytes()) {
		t.Errorf("written back (%v, %v):\n%s\nwant:\n%s", err, compactErr, got, &want)
	}
}
