package backup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"filippo.io/age"
	"github.com/klauspost/compress/zstd"
)

const (
	chunkSize = 128 << 10
	// window is how far back compression looks, and so what reading must hold.
	window = 1 << 20
	// maxWindow leaves later versions room to compress harder.
	maxWindow = 32 << 20
)

// measured is a reader that keeps the checksum of what has passed, and its first error.
type measured struct {
	source io.Reader
	hash   hash.Hash
	size   int64
	err    error
}

func measure(source io.Reader) *measured { return &measured{source: source, hash: sha256.New()} }

func (m *measured) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.hash.Write(p[:n])
	if m.size += int64(n); err != io.EOF {
		m.err = cmp.Or(m.err, err)
	}
	return n, err
}

func (m *measured) checksum() Checksum {
	return Checksum{Size: m.size, SHA256: hex.EncodeToString(m.hash.Sum(nil))}
}

// sealer compresses and encrypts its source as it is read. It pulls rather than
// running beside the store, so nothing is left blocked on a source when the store fails.
type sealer struct {
	source io.Reader
	chunk  []byte
	// layers lead to ready, the outermost first.
	layers []io.WriteCloser
	ready  bytes.Buffer
	err    error
}

func seal(source io.Reader, recipients []age.Recipient) (*sealer, error) {
	s := &sealer{source: source, chunk: make([]byte, chunkSize)}
	var sink io.Writer = &s.ready
	if len(recipients) > 0 {
		encrypted, err := age.Encrypt(sink, recipients...)
		if err != nil {
			return nil, fmt.Errorf("encrypt: %w", err)
		}
		sink, s.layers = encrypted, []io.WriteCloser{encrypted}
	}
	compressed, err := zstd.NewWriter(sink, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithWindowSize(window), zstd.WithEncoderCRC(false))
	if err != nil {
		return nil, fmt.Errorf("compress: %w", err)
	}
	s.layers = append([]io.WriteCloser{compressed}, s.layers...)
	return s, nil
}

func (s *sealer) Read(p []byte) (int, error) {
	for s.ready.Len() == 0 && s.err == nil {
		s.err = s.advance()
	}
	if s.ready.Len() == 0 {
		return 0, s.err
	}
	return s.ready.Read(p)
}

func (s *sealer) advance() error {
	n, end := s.source.Read(s.chunk)
	if _, err := s.layers[0].Write(s.chunk[:n]); err != nil || end != io.EOF {
		return cmp.Or(err, end)
	}
	for _, layer := range s.layers {
		if err := layer.Close(); err != nil {
			return err
		}
	}
	return io.EOF
}

// put stores content as one of a set's objects.
func (r *Repository) put(ctx context.Context, m *Manifest, name string, content io.Reader, recipients []age.Recipient) (Checksum, error) {
	sealed, err := seal(content, recipients)
	if err != nil {
		return Checksum{}, err
	}
	stored := measure(sealed)
	err = r.Store.Put(ctx, m.key(name), stored)
	return stored.checksum(), err
}

// unseal writes the plain form of a stored object to w, up to limit bytes.
func (r *Repository) unseal(m *Manifest, name string, stored io.Reader, w io.Writer, limit int64) error {
	if m.Encrypted() {
		var err error
		stored, err = age.Decrypt(stored, r.Identities...)
		if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong || len(r.Identities) == 0 {
			return noKey(m)
		} else if err != nil {
			return damaged("%s does not decrypt", m.object(name))
		}
	}
	plain, err := zstd.NewReader(stored, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return fmt.Errorf("decompress: %w", err)
	}
	defer plain.Close()

	chunk := make([]byte, chunkSize)
	for {
		n, end := plain.Read(chunk)
		if limit -= int64(n); limit < 0 {
			return damaged("%s holds more than it should", m.object(name))
		}
		if _, err := w.Write(chunk[:n]); err != nil {
			return localError{err}
		}
		if errors.Is(end, io.EOF) {
			return nil
		} else if end != nil {
			return damaged("%s does not decrypt and decompress", m.object(name))
		}
	}
}

// localError is a failure on this machine, which says nothing of the set.
type localError struct{ error }

func (e localError) Unwrap() error { return e.error }
