package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"

	"lemnos.dev/lemnos/internal/backup/etcddb"
)

// sector divides the size of a database, so what is left over is a snapshot's checksum.
const sector = 512

// digest hashes a database in one pass, both whole and without its last 32
// bytes, which in a snapshot are the SHA-256 of the rest.
type digest struct {
	body       hash.Hash
	head, tail []byte
	size       int64
}

func newDigest() *digest { return &digest{body: sha256.New()} }

func (d *digest) Write(p []byte) (int, error) {
	d.size += int64(len(p))
	d.head = append(d.head, p[:min(len(p), etcddb.HeadSize-len(d.head))]...)

	excess := max(len(d.tail)+len(p)-sha256.Size, 0)
	old := min(excess, len(d.tail))
	d.body.Write(d.tail[:old])
	d.body.Write(p[:excess-old])
	d.tail = append(append(d.tail[:0], d.tail[old:]...), p[excess-old:]...)
	return len(p), nil
}

// finish returns the checksum of all the bytes, and what is wrong with them as a
// snapshot or as a raw copy. Nothing may be written afterwards.
func (d *digest) finish(raw bool) (Checksum, error) {
	signed := bytes.Equal(d.body.Sum(nil), d.tail)
	d.body.Write(d.tail)
	sum := Checksum{Size: d.size, SHA256: hex.EncodeToString(d.body.Sum(nil))}

	// A copy with no header is still worth saving: Stage will say what it is good for.
	header, err := d.header()
	switch {
	case d.size == 0:
		return sum, errors.New("it is empty")
	case err == nil && d.size < header.Size():
		return sum, fmt.Errorf("it is truncated, at %d of %d bytes", d.size, header.Size())
	case raw:
		return sum, nil
	case d.size%sector != sha256.Size:
		return sum, fmt.Errorf("it is truncated, at %d bytes and without its SHA-256", d.size)
	case !signed:
		return sum, errors.New("it does not match the SHA-256 at its end")
	}
	return sum, nil
}

func (d *digest) header() (etcddb.Header, error) { return etcddb.ReadHeader(bytes.NewReader(d.head)) }

// arrival is a database on its way in. It ends in an error unless it was whole, so
// that no store completes an object from a bad one.
type arrival struct {
	source io.Reader
	raw    bool
	digest *digest

	checksum Checksum
	// err is io.EOF after a whole database.
	err error
}

func (a *arrival) Read(p []byte) (n int, err error) {
	if a.err != nil {
		return 0, a.err
	}
	n, err = a.source.Read(p)
	_, _ = a.digest.Write(p[:n])
	switch {
	case a.digest.size > maxDatabaseSize:
		err = fmt.Errorf("it is larger than %d GiB", maxDatabaseSize>>30)
	case err == io.EOF: //nolint:errorlint // An error that wraps it is a broken stream.
		if a.checksum, err = a.digest.finish(a.raw); err == nil {
			a.err = io.EOF
		}
	}
	if err != nil {
		a.err = fmt.Errorf("%w: %w", ErrSnapshot, err)
	}
	return n, a.err
}
