package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"lemnos.dev/lemnos/internal/store"
)

// fetch lends use one of a set's objects as it is stored, and checks all of it.
//
// A broken transfer or an altered object also fails to decrypt, so those causes
// are reported ahead of what use has to say.
func (r *Repository) fetch(ctx context.Context, m *Manifest, name string, want Checksum, use func(io.Reader) error) error {
	body, err := r.Store.Get(ctx, m.key(name))
	if errors.Is(err, store.ErrNotFound) {
		return damaged("%s is missing", m.object(name))
	} else if err != nil {
		return err
	}
	defer body.Close()

	stored := measure(io.LimitReader(body, want.Size+1))
	useErr := use(stored)
	if _, local := errors.AsType[localError](useErr); local {
		return useErr
	}
	if stored.err == nil {
		_, _ = io.Copy(io.Discard, stored) // stored keeps the error.
	}
	switch got := stored.checksum(); {
	case stored.err != nil:
		return fmt.Errorf("download %s: %w", m.object(name), stored.err)
	case got.Size != want.Size:
		return wrongSize(m.object(name), got.Size, want.Size)
	case got != want:
		return damaged("%s was altered: its SHA-256 is not the one in the manifest", m.object(name))
	}
	return useErr
}

// intact checks a set's objects against its manifest, which takes no key.
func (r *Repository) intact(ctx context.Context, m *Manifest) error {
	ignore := func(io.Reader) error { return nil }
	if err := r.fetch(ctx, m, archiveObject, m.Archive, ignore); err != nil || !m.HasDatabase() {
		return err
	}
	return r.fetch(ctx, m, databaseObject, m.Database, ignore)
}

func wrongSize(object string, got, want int64) error {
	if got < want {
		return damaged("%s is truncated, at %d of %d bytes", object, got, want)
	}
	return damaged("%s was altered: it is longer than the %d bytes in the manifest", object, want)
}

func noKey(m *Manifest) error {
	keys := make([]string, len(m.Recipients))
	for i, key := range m.Recipients {
		// A post-quantum key runs to 2,000 characters.
		if keys[i] = key; len(key) > 80 {
			keys[i] = key[:62] + "..."
		}
	}
	return fmt.Errorf("%w; it is encrypted for %s", ErrNoKey, strings.Join(keys, ", "))
}
