// Package etcddb reads the database file of an etcd member.
//
// The file is in bbolt's format, but bbolt maps it into memory and trusts it: on
// damage it faults or recurses without end, in goroutines of its own where no
// caller can recover. This package reads a page at a time and checks every
// offset, so any input gives a result or an error. No error quotes the content.
package etcddb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
)

// ErrDamaged means that a file is not a whole and consistent database.
var ErrDamaged = errors.New("the etcd database is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}

// Talos runs on little-endian machines only.
var order = binary.LittleEndian

const (
	magic         = 0xED0CDAED
	formatVersion = 2
	noFreelist    = math.MaxUint64

	minPageSize = 1 << 10
	maxPageSize = 1 << 16

	// HeadSize is how much of a file's start ReadHeader can need.
	HeadSize = 2 * maxPageSize
)

// Header is the state of a database's last transaction.
type Header struct {
	// Exported is set if etcd wrote the file as a snapshot. A file in use has two
	// transactions in its first pages, and a snapshot has the same one twice.
	Exported bool

	state
	transaction uint64
}

type state struct{ pageSize, root, freelist, pages uint64 }

// Size returns the least length of a file that holds every page.
func (h Header) Size() int64 { return int64(h.pages * h.pageSize) }

// ReadHeader chooses the later of a file's two headers, as etcd would.
func ReadHeader(file io.ReaderAt) (Header, error) {
	first, hasFirst := headerAt(file, 0)
	for size := uint64(minPageSize); size <= maxPageSize; size *= 2 {
		second, ok := headerAt(file, int64(size))
		switch {
		case !ok || second.pageSize != size || hasFirst && first.pageSize != size:
		case !hasFirst || second.transaction > first.transaction:
			return second, nil
		default:
			first.Exported = first.state == second.state
			return first, nil
		}
	}
	if !hasFirst {
		return Header{}, damaged("it does not start as one does")
	}
	return first, nil
}

func headerAt(file io.ReaderAt, offset int64) (Header, bool) {
	var b [64]byte
	if n, _ := file.ReadAt(b[:], offset+pageHeaderSize); n < len(b) {
		return Header{}, false
	}
	sum := fnv.New64a()
	sum.Write(b[:56])
	h := Header{
		state:       state{pageSize: uint64(order.Uint32(b[8:])), root: order.Uint64(b[16:]), freelist: order.Uint64(b[32:]), pages: order.Uint64(b[40:])},
		transaction: order.Uint64(b[48:]),
	}
	return h, order.Uint32(b[0:]) == magic && order.Uint32(b[4:]) == formatVersion && order.Uint64(b[56:]) == sum.Sum64() &&
		h.pageSize >= minPageSize && h.pageSize <= maxPageSize && h.pages > 2 && h.pages <= math.MaxInt64/maxPageSize
}
