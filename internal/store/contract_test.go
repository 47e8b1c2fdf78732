package store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"lemnos.dev/lemnos/internal/store"
	"lemnos.dev/lemnos/internal/store/storetest"
)

// large takes three parts on S3.
const large = 11 << 20

func TestDir(t *testing.T) {
	t.Parallel()
	contract(t, func(t *testing.T) store.Store { return store.Dir(filepath.Join(t.TempDir(), "not", "yet")) })
}

func TestMemory(t *testing.T) {
	t.Parallel()
	contract(t, func(*testing.T) store.Store { return storetest.NewMemory() })
}

func contract(t *testing.T, empty func(*testing.T) store.Store) {
	for name, test := range map[string]func(*testing.T, store.Store){
		"objects of any size read back":    readsBack,
		"listing is by directory":          listsByDirectory,
		"a missing object is told apart":   missesPlainly,
		"a failed source stores nothing":   failsWhole,
		"a cancelled call does nothing":    stopsWhenCancelled,
		"no key leads out of the store":    refusesBadKeys,
		"an unfinished object is not seen": hidesUnfinished,
	} {
		t.Run(name, func(t *testing.T) { test(t, empty(t)) })
	}
}

func readsBack(t *testing.T, s store.Store) {
	for _, size := range []int{0, 1, 5 << 20, large} {
		data := noise(size)
		// The last bytes come along with io.EOF.
		check(t, s.Put(t.Context(), "a %2F+/b", iotest.DataErrReader(bytes.NewReader(data))))
		if !bytes.Equal(get(t, s, "a %2F+/b"), data) {
			t.Errorf("%d bytes read back changed", size)
		}
		listed, err := s.List(t.Context(), "a %2F+")
		check(t, err)
		if len(listed) != 1 || listed[0].Key != "a %2F+/b" || listed[0].Size != int64(size) || time.Since(listed[0].Modified).Abs() > time.Minute {
			t.Errorf("%d bytes are listed as %v", size, listed)
		}
	}
}

func listsByDirectory(t *testing.T, s store.Store) {
	expectKeys(t, s, "")
	for _, key := range []string{"prod/2/a", "prod-2/1/a", "prod/1/b", "prod/1/a", "top"} {
		put(t, s, key, "x")
	}
	expectKeys(t, s, "", "prod-2/1/a", "prod/1/a", "prod/1/b", "prod/2/a", "top")
	expectKeys(t, s, "prod", "prod/1/a", "prod/1/b", "prod/2/a")
	expectKeys(t, s, "pro")
	expectKeys(t, s, "top")

	check(t, s.Delete(t.Context(), "prod/1/a"))
	check(t, s.Sweep(t.Context(), "", func(store.Object) bool { return true }))
	expectKeys(t, s, "prod", "prod/1/b", "prod/2/a")
}

func missesPlainly(t *testing.T, s store.Store) {
	if _, err := s.Get(t.Context(), "a/b"); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("got %v", err)
	}
	check(t, s.Delete(t.Context(), "a/b"))
}

func failsWhole(t *testing.T, s store.Store) {
	put(t, s, "a/old", "before")
	for _, size := range []int{0, 100, large} {
		for _, key := range []string{"a/old", "b/new"} {
			// io.ReadFull would take this error for the end.
			source := io.MultiReader(bytes.NewReader(noise(size)), iotest.ErrReader(io.ErrUnexpectedEOF))
			if err := s.Put(t.Context(), key, source); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("after %d bytes: got %v", size, err)
			}
		}
	}
	expectKeys(t, s, "", "a/old")
	if got := get(t, s, "a/old"); string(got) != "before" {
		t.Errorf("the old object has %d bytes", len(got))
	}
	expectNoLeftovers(t, s)
}

func stopsWhenCancelled(t *testing.T, s store.Store) {
	put(t, s, "old", "x")
	ctx, cancel := context.WithCancel(t.Context())
	putErr := s.Put(ctx, "new", io.MultiReader(bytes.NewReader(noise(100)), meanwhile(cancel), bytes.NewReader(noise(large))))
	_, getErr := s.Get(ctx, "old")
	_, listErr := s.List(ctx, "")
	for i, err := range []error{putErr, getErr, listErr, s.Delete(ctx, "old")} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: got %v", i, err)
		}
	}
	expectKeys(t, s, "", "old")
	expectNoLeftovers(t, s)
}

func refusesBadKeys(t *testing.T, s store.Store) {
	for _, key := range []string{".", "../a", "a/../../b", "/a", "a/", "a//b", `a\b`} {
		_, getErr := s.Get(t.Context(), key)
		_, listErr := s.List(t.Context(), key)
		for _, err := range []error{s.Put(t.Context(), key, strings.NewReader("x")), getErr, listErr, s.Delete(t.Context(), key)} {
			expectError(t, err, "not a valid key")
		}
	}
}

func hidesUnfinished(t *testing.T, s store.Store) {
	look := meanwhile(func() { expectKeys(t, s, "") })
	check(t, s.Put(t.Context(), "a/b", io.MultiReader(bytes.NewReader(noise(large)), look)))
	expectKeys(t, s, "", "a/b")
}

// meanwhile is an empty reader that does something when it is reached.
type meanwhile func()

func (do meanwhile) Read([]byte) (int, error) {
	do()
	return 0, io.EOF
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func put(t *testing.T, s store.Store, key, text string) {
	t.Helper()
	check(t, s.Put(t.Context(), key, strings.NewReader(text)))
}

func get(t *testing.T, s store.Store, key string) []byte {
	t.Helper()
	body, err := s.Get(t.Context(), key)
	check(t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	check(t, err)
	return data
}

func expectKeys(t *testing.T, s store.Store, dir string, want ...string) {
	t.Helper()
	objects, err := s.List(t.Context(), dir)
	check(t, err)
	var got []string
	for _, o := range objects {
		got = append(got, o.Key)
	}
	if !slices.Equal(got, want) {
		t.Errorf("under %q: got %q, want %q", dir, got, want)
	}
}

func expectNoLeftovers(t *testing.T, s store.Store) {
	t.Helper()
	check(t, s.Sweep(t.Context(), "", func(o store.Object) bool {
		t.Errorf("an upload of %s was left behind", o.Key)
		return false
	}))
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), storetest.SecretAccessKey) {
			t.Errorf("got %q, want it to say %q and no secret", err, part)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
