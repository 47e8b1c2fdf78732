package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
)

// Errors of a journal's stores.
var (
	// ErrUnreadable means that a stored journal is damaged or too new.
	ErrUnreadable = errors.New("the journal cannot be read")
	// ErrConflict means that the cluster's journal changed since it was read.
	ErrConflict = errors.New("the journal changed in the cluster")
	// ErrNotShared means that a change is safe in the front end's copy, but did
	// not reach the cluster.
	ErrNotShared = errors.New("the journal in the cluster cannot be reached")
)

// maxConflicts bounds the retries of one write against other writers.
const maxConflicts = 10

// Local keeps a front end's copy. Write must be atomic and durable.
type Local interface {
	// Read returns the zero Copy if none was written yet.
	Read() (Copy, error)
	Write(Copy) error
}

// Shared keeps the journal in the managed cluster.
type Shared interface {
	// Read returns the journal and a token for Write. Both are zero if there is none.
	Read(ctx context.Context) (j Journal, token string, err error)
	// Write replaces the journal that token was read with, or fails with
	// ErrConflict. It is safe to retry after another Read.
	Write(ctx context.Context, j Journal, token string) error
}

// Book keeps the two copies of a journal together. It is safe for concurrent use.
type Book struct {
	local  Local
	shared Shared

	// turn is held across each use of the stores.
	turn    chan struct{}
	copy    Copy
	current atomic.Pointer[Journal]

	mu     sync.Mutex
	queued []*update
}

// update is a change that waits to be stored.
type update struct {
	share  bool
	change func(*Journal)
	// err is set, during some turn, when the change has been dealt with.
	err error
}

// NewBook returns a Book that is empty until Load.
func NewBook(local Local, shared Shared) *Book {
	b := &Book{local: local, shared: shared, turn: make(chan struct{}, 1)}
	b.set(Copy{})
	return b
}

// Current returns the journal as last loaded or updated. It must not be changed.
func (b *Book) Current() Journal { return *b.current.Load() }

// Load reads the front end's copy and, if asked to, merges the cluster's into
// it. It writes nothing. After ErrNotShared, Current is the front end's copy.
func (b *Book) Load(ctx context.Context, share bool) error {
	b.turn <- struct{}{}
	defer func() { <-b.turn }()

	c, err := b.local.Read()
	if err != nil {
		return err
	}
	if share {
		c, _, err = b.pull(ctx, c)
	}
	b.set(c)
	return err
}

// Update applies a change to the latest journal and stores the result, first
// at the front end and then, if asked to, in the cluster. A journal that
// already says the same is not written. The change may be applied twice.
func (b *Book) Update(ctx context.Context, share bool, change func(*Journal)) error {
	own := &update{share: share, change: change}
	b.mu.Lock()
	b.queued = append(b.queued, own)
	b.mu.Unlock()

	b.turn <- struct{}{}
	defer func() { <-b.turn }()

	// Whoever has the turn stores all that is queued, so that a hundred steps
	// at once cost a few writes. An earlier turn may have stored our change.
	b.mu.Lock()
	batch := b.queued
	b.queued = nil
	b.mu.Unlock()
	if len(batch) == 0 {
		return own.err
	}

	err := b.store(ctx, slices.ContainsFunc(batch, func(u *update) bool { return u.share }), func(j *Journal) {
		for _, u := range batch {
			u.change(j)
		}
	})
	for _, u := range batch {
		u.err = err
	}
	return own.err
}

func (b *Book) store(ctx context.Context, share bool, change func(*Journal)) error {
	for conflicts := 0; ; conflicts++ {
		c, token, pullErr := b.copy, "", error(nil)
		if share {
			c, token, pullErr = b.pull(ctx, c)
		}
		c.Current = c.Current.Clone()
		change(&c.Current)
		if err := b.keep(c); err != nil {
			return err
		}
		if !share || pullErr != nil || c.Current.Equal(c.Synced) {
			return pullErr
		}

		c.Current.Revision = max(c.Current.Revision, c.Synced.Revision) + 1
		err := b.shared.Write(ctx, c.Current, token)
		if err == nil {
			return b.keep(Copy{Current: c.Current, Synced: c.Current})
		}
		if !errors.Is(err, ErrConflict) || conflicts == maxConflicts {
			return fmt.Errorf("%w: %w", ErrNotShared, err)
		}
	}
}

func (b *Book) pull(ctx context.Context, c Copy) (Copy, string, error) {
	shared, token, err := b.shared.Read(ctx)
	switch {
	case errors.Is(err, ErrUnreadable):
		return c, "", err
	case err != nil:
		return c, "", fmt.Errorf("%w: %w", ErrNotShared, err)
	}
	return c.Merge(shared), token, nil
}

func (b *Book) keep(c Copy) error {
	if err := b.local.Write(c); err != nil {
		return err
	}
	b.set(c)
	return nil
}

func (b *Book) set(c Copy) {
	b.copy = c
	b.current.Store(&c.Current)
}
