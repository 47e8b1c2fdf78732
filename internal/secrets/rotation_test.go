package secrets_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

func TestARotationReplacesOneKeyAndSurvivesStorage(t *testing.T) {
	now := time.Now()
	from, err := secrets.Generate(now, version.MustParse("1.6.0"))
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range secrets.Keys() {
		r, err := from.Rotate(key, now)
		if err != nil {
			t.Fatal(err)
		}
		kept := slices.DeleteFunc(r.To.Values(), func(v string) bool { return !slices.Contains(from.Values(), v) })
		replaced := map[bool]int{true: 2, false: 1}[key == secrets.Tokens]
		if got := from.Differences(r.To); !slices.Equal(got, []secrets.Key{key}) || len(kept) != len(from.Values())-replaced {
			t.Errorf("rotating %s changed %v, and kept %d secrets", key, got, len(kept))
		}

		text, err := r.Marshal()
		if err != nil {
			t.Fatal(err)
		}
		read, err := secrets.ParseRotation(text)
		if err != nil || read.ID() != r.ID() || !read.From.Equal(from) || !read.To.Equal(r.To) {
			t.Errorf("%v came back as %v: %v", r, read, err)
		}
		if shown := fmt.Sprintf("%+v %#v", r, *r); shown != fmt.Sprintf("rotation(%[1]s) rotation(%[1]s)", key) {
			t.Errorf("it prints as %s", shown)
		}
	}
}

func TestAStoredRotationOfFormat1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/rotation-format-1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	// Journals hold the ID, so it may never change.
	r, err := secrets.ParseRotation(text)
	if err != nil || r.Key != secrets.Tokens || r.ID() != "b7ae08025ec7bb15" {
		t.Fatalf("%v, %v", r, err)
	}

	for later, want := range map[string]string{"format: 2": "this release reads format 1", "format: x": "not what"} {
		if _, err := secrets.ParseRotation([]byte(strings.Replace(string(text), "format: 1", later, 1))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", later, err)
		}
	}
}

func TestWhatCannotBeRotatedSaysWhy(t *testing.T) {
	for name, want := range map[string]string{"encryption-key": "only one key", "secretbox": "only one key", "etcd-ca": "two of them", "ca": "choose from"} {
		if _, err := secrets.ParseKey(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
