// Package storetest has stores for tests: one in memory, and a real S3 server on
// the loopback interface.
package storetest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"lemnos.dev/lemnos/internal/store"
)

// Memory is a store that does no I/O and starts no goroutine, so that it works
// under virtual time.
type Memory struct {
	mu      sync.Mutex
	objects map[string]held
}

type held struct {
	data     []byte
	modified time.Time
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{objects: map[string]held{}} }

func (m *Memory) String() string { return "memory" }

// Put implements [store.Store].
func (m *Memory) Put(ctx context.Context, key string, content io.Reader) error {
	if err := store.CheckKey(key); err != nil {
		return err
	}
	data, err := io.ReadAll(content)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return fmt.Errorf("write %s: %w", key, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects[key] = held{data, time.Now()}
	return nil
}

// Get implements [store.Store].
func (m *Memory) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	if err := cmp.Or(store.CheckKey(key), ctx.Err()); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	object, ok := m.objects[key]
	if !ok {
		return nil, fmt.Errorf("read %s: %w", key, store.ErrNotFound)
	}
	return io.NopCloser(bytes.NewReader(object.data)), nil
}

// List implements [store.Store].
func (m *Memory) List(ctx context.Context, dir string) ([]store.Object, error) {
	prefix, err := store.Prefix(dir)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	var objects []store.Object
	for key, object := range m.objects {
		if strings.HasPrefix(key, prefix) {
			objects = append(objects, store.Object{Key: key, Size: int64(len(object.data)), Modified: object.modified})
		}
	}
	slices.SortFunc(objects, func(a, b store.Object) int { return cmp.Compare(a.Key, b.Key) })
	return objects, nil
}

// Delete implements [store.Store].
func (m *Memory) Delete(ctx context.Context, key string) error {
	if err := cmp.Or(store.CheckKey(key), ctx.Err()); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.objects, key)
	return nil
}

// Sweep implements [store.Store]. A Put to memory leaves nothing behind.
func (m *Memory) Sweep(context.Context, string, func(store.Object) bool) error { return nil }
