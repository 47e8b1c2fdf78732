// Package store keeps named objects in a directory or, through its package s3,
// in a bucket. It knows nothing of what they hold.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"
)

// ErrNotFound means that a store answered, and has no object with the key.
var ErrNotFound = errors.New("no such object")

// Store is a set of objects. Keys are paths with "/" between their parts. Every
// call is safe to repeat, and to make from several goroutines.
type Store interface {
	// Put stores all that content gives, in bounded memory. The object appears
	// whole or not at all, and never if content fails. After any other error it may
	// be either. Put has stopped reading when it returns.
	Put(ctx context.Context, key string, content io.Reader) error
	// Get opens an object, or fails with ErrNotFound. A broken transfer ends in an
	// error other than io.EOF.
	Get(ctx context.Context, key string) (io.ReadCloser, error)
	// List returns the objects at any depth under dir, or with "" all of them,
	// sorted by key.
	List(ctx context.Context, dir string) ([]Object, error)
	// Delete removes an object, if there is one.
	Delete(ctx context.Context, key string) error
	// Sweep frees what a killed Put has left under dir, where abandoned agrees.
	// List never shows these leftovers, and their time may be zero.
	Sweep(ctx context.Context, dir string, abandoned func(Object) bool) error
	// String says where the store is. It holds no credential.
	String() string
}

// Object describes what is stored under a key.
type Object struct {
	Key      string
	Size     int64
	Modified time.Time
}

// CheckKey refuses a key that could lead out of a store.
func CheckKey(key string) error {
	if !fs.ValidPath(key) || key == "." || strings.Contains(key, `\`) {
		return fmt.Errorf("%q is not a valid key", key)
	}
	return nil
}

// Prefix returns what the keys under dir start with.
func Prefix(dir string) (string, error) {
	if dir == "" {
		return "", nil
	}
	return dir + "/", CheckKey(dir)
}
