package backup_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"filippo.io/age"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/store"
	"lemnos.dev/lemnos/internal/store/storetest"
	"lemnos.dev/lemnos/internal/version"
)

// The stored names, which are part of the format.
const (
	database = "etcd.zst.age"
	archive  = "cluster.tar.zst.age"
	manifest = "manifest.json"
)

var (
	noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	// Secrets take a while to make.
	ours, theirs = sync.OnceValue(newSecrets), sync.OnceValue(newSecrets)
)

func newSecrets() *secrets.Bundle {
	return must(secrets.Generate(noon, version.MustParse("v1.12.0")))
}

func newRepository() *backup.Repository {
	key := must(age.GenerateX25519Identity())
	return &backup.Repository{Store: storetest.NewMemory(), Cluster: "prod", Recipients: []string{key.Recipient().String()}, Identities: []age.Identity{key}}
}

// contents is a full backup of a snapshot.
func contents(at time.Time, snapshot []byte) backup.Contents {
	talos, kubernetes := version.MustParse("v1.12.6"), version.MustParse("v1.34.3")
	return backup.Contents{
		Time: at, Secrets: ours(), Member: "cp-0", EtcdVersion: "3.6.8", Revision: 3, RaftIndex: 9, Database: bytes.NewReader(snapshot),
		Nodes: []backup.Node{
			{Name: "cp-0", ControlPlane: true, Talos: talos, Kubernetes: kubernetes, Config: []byte("machine: {type: controlplane}\n")},
			{Name: "worker-0", Talos: talos, Kubernetes: kubernetes, Config: []byte("machine: {type: worker}\n")},
		},
	}
}

// signed gives a database the checksum that makes it a snapshot.
func signed(database []byte) []byte {
	sum := sha256.Sum256(database)
	return slices.Concat(database, sum[:])
}

func noise(size int) []byte {
	data := make([]byte, size)
	must(rand.NewChaCha8([32]byte{}).Read(data))
	return data
}

// write makes a set whose snapshot has the right checksum, but is no database.
func write(t *testing.T, r *backup.Repository, at time.Time, changes ...func(*backup.Contents)) *backup.Manifest {
	t.Helper()
	c := contents(at, signed(noise(4096)))
	for _, change := range changes {
		change(&c)
	}
	m, err := r.Write(t.Context(), c)
	check(t, err)
	return m
}

func salvage(c *backup.Contents)   { c.Kind = backup.Salvage }
func noSecrets(c *backup.Contents) { c.Secrets = nil }

func configsOnly(c *backup.Contents) {
	*c = backup.Contents{Kind: backup.Configs, Time: c.Time, Secrets: c.Secrets, Nodes: c.Nodes}
}

func noConfigs(c *backup.Contents) { c.Nodes[0].Config, c.Nodes[1].Config = nil, nil }

func keyOf(m *backup.Manifest, name string) string { return m.Cluster + "/" + m.ID + "/" + name }

func get(t *testing.T, s store.Store, key string) []byte {
	t.Helper()
	body, err := s.Get(t.Context(), key)
	check(t, err)
	defer body.Close()
	return must(io.ReadAll(body))
}

func put(t *testing.T, s store.Store, key string, data []byte) {
	t.Helper()
	check(t, s.Put(t.Context(), key, bytes.NewReader(data)))
}

func keys(t *testing.T, s store.Store) (all []string) {
	t.Helper()
	for _, o := range must(s.List(t.Context(), "")) {
		all = append(all, o.Key)
	}
	return all
}

// flip changes one bit in the middle.
func flip(data []byte) []byte {
	data = bytes.Clone(data)
	data[len(data)/2] ^= 1
	return data
}

// faulty is a store whose calls a test can intercept.
type faulty struct {
	store.Store

	put    func(key string, content io.Reader) error
	get    func(key string, body io.Reader) io.Reader
	delete func(key string) error
}

func (f faulty) Put(ctx context.Context, key string, content io.Reader) error {
	if f.put != nil {
		return f.put(key, content)
	}
	return f.Store.Put(ctx, key, content)
}

func (f faulty) Get(ctx context.Context, key string) (io.ReadCloser, error) {
	body, err := f.Store.Get(ctx, key)
	if err == nil && f.get != nil {
		body = io.NopCloser(f.get(key, body))
	}
	return body, err
}

func (f faulty) Delete(ctx context.Context, key string) error {
	if f.delete != nil {
		return f.delete(key)
	}
	return f.Store.Delete(ctx, key)
}

// expectError checks an error's cause and text, and that it shows no secret.
func expectError(t *testing.T, err, cause error, text string) {
	t.Helper()
	if err == nil || cause != nil && !errors.Is(err, cause) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %v with %q", err, cause, text)
	}
	expectNoSecret(t, err.Error())
}

func expectNoSecret(t *testing.T, text string) {
	t.Helper()
	for _, secret := range append(ours().Values(), "AGE-SECRET-KEY", "machine: {") {
		if strings.Contains(text, secret) {
			t.Errorf("a secret shows in %.200q", text)
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
