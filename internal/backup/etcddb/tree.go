package etcddb

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
)

const (
	pageHeaderSize   = 16
	elementSize      = 16
	bucketHeaderSize = 16

	branchPage   = 0x01
	leafPage     = 0x02
	headerPage   = 0x04
	freelistPage = 0x10
	isBucket     = 0x01

	// maxDepth is far beyond any real tree, whose pages each have several children.
	maxDepth = 64
	// maxRun bounds one page with its overflow. etcd's values are a few MiB at most.
	maxRun = 256 << 20
)

// walker visits every page of a database once.
type walker struct {
	ctx    context.Context
	file   io.ReaderAt
	header Header
	used   []bool
	// buffers holds the page that is open at each depth.
	buffers [maxDepth][]byte
	// enter is told of each outermost bucket, and returns what to do with its pairs.
	enter func(bucket []byte) visitor
}

// visitor is given the pairs of a bucket in order. It must not keep them.
type visitor func(key, value []byte) error

// place is where a page is in the tree. Its keys must be from low and below high.
type place struct {
	depth     int
	low, high []byte
	outermost bool
	visit     visitor
}

func walk(ctx context.Context, file io.ReaderAt, size int64, enter func(bucket []byte) visitor) error {
	header, err := ReadHeader(file)
	if err != nil {
		return err
	}
	if size < header.Size() {
		return damaged("it is cut short, at %d of %d bytes", size, header.Size())
	}
	w := &walker{ctx: ctx, file: file, header: header, used: make([]bool, header.pages), enter: enter}
	for id := range uint64(2) {
		page, err := w.extend(nil, id, pageHeaderSize)
		if err != nil {
			return err
		}
		if order.Uint64(page) != id || order.Uint16(page[8:]) != headerPage {
			return damaged("page %d has a wrong header", id)
		}
	}
	if err := w.tree(header.root, place{outermost: true}); err != nil {
		return err
	}
	if header.freelist == noFreelist {
		return nil
	}
	return w.freelist()
}

// claim notes that a page has a use, which must be its only one.
func (w *walker) claim(id uint64) error {
	switch {
	case id < 2 || id >= w.header.pages:
		return damaged("it refers to page %d, and has %d", id, w.header.pages)
	case w.used[id]:
		return damaged("page %d is used twice", id)
	}
	w.used[id] = true
	return nil
}

// read returns a page with its overflow, which is valid until the next read at depth.
func (w *walker) read(id uint64, depth int) ([]byte, error) {
	if err := w.claim(id); err != nil {
		return nil, err
	}
	size := w.header.pageSize
	page, err := w.extend(w.buffers[depth][:0], id, size)
	if err != nil {
		return nil, err
	}
	overflow := uint64(order.Uint32(page[12:]))
	if order.Uint64(page) != id || overflow*size > maxRun {
		return nil, damaged("page %d has a wrong header", id)
	}
	for i := range overflow {
		if err := w.claim(id + 1 + i); err != nil {
			return nil, err
		}
	}
	w.buffers[depth], err = w.extend(page, id+1, overflow*size)
	return w.buffers[depth], err
}

func (w *walker) extend(buffer []byte, id, length uint64) ([]byte, error) {
	start := len(buffer)
	buffer = slices.Grow(buffer, int(length))[:start+int(length)]
	if n, err := w.file.ReadAt(buffer[start:], int64(id*w.header.pageSize)); n < int(length) {
		return nil, fmt.Errorf("read page %d of the database: %w", id, err)
	}
	return buffer, w.ctx.Err()
}

func (w *walker) tree(id uint64, at place) error {
	if at.depth >= maxDepth {
		return damaged("page %d is too deep in its tree", id)
	}
	page, err := w.read(id, at.depth)
	if err != nil {
		return err
	}
	return w.page(id, page, at)
}

func (w *walker) page(id uint64, page []byte, at place) error {
	elements, branch, ok := parsePage(page)
	if !ok {
		return damaged("page %d is malformed", id)
	}
	for i, e := range elements {
		next := at.high
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		if bytes.Compare(e.key, at.low) < 0 || next != nil && bytes.Compare(e.key, next) >= 0 {
			return damaged("the keys of page %d are out of order", id)
		}

		var err error
		switch {
		case branch:
			err = w.tree(e.child, place{depth: at.depth + 1, low: e.key, high: next, outermost: at.outermost, visit: at.visit})
		case e.bucket:
			err = w.bucket(id, e, at)
		case at.visit != nil:
			err = at.visit(e.key, e.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) bucket(id uint64, e element, outer place) error {
	at := place{depth: outer.depth + 1}
	if len(e.value) < bucketHeaderSize || at.depth >= maxDepth {
		return damaged("page %d has a malformed bucket", id)
	}
	if outer.outermost {
		at.visit = w.enter(e.key)
	}
	if root := order.Uint64(e.value); root != 0 {
		return w.tree(root, at)
	}
	// A small bucket has its one leaf inline, with no bucket in it.
	inline := e.value[bucketHeaderSize:]
	if elements, branch, _ := parsePage(inline); branch || slices.ContainsFunc(elements, func(e element) bool { return e.bucket }) {
		return damaged("page %d has a malformed bucket", id)
	}
	return w.page(id, inline, at)
}

// freelist checks that each page is either in use or free. etcd on Linux keeps
// no such list, and counts as free whatever is not in use.
func (w *walker) freelist() error {
	page, err := w.read(w.header.freelist, 0)
	if err != nil {
		return err
	}
	ids, count := page[pageHeaderSize:], uint64(order.Uint16(page[10:]))
	if count == math.MaxUint16 {
		ids, count = ids[8:], order.Uint64(ids)
	}
	if order.Uint16(page[8:]) != freelistPage || count > uint64(len(ids)/8) {
		return damaged("its list of free pages is malformed")
	}
	for i := range count {
		if err := w.claim(order.Uint64(ids[8*i:])); err != nil {
			return err
		}
	}
	if lost := slices.Index(w.used[2:], false); lost >= 0 {
		return damaged("page %d is neither used nor free", lost+2)
	}
	return nil
}

// element is an entry of a page: a child in a branch, and otherwise a value.
type element struct {
	key, value []byte
	child      uint64
	bucket     bool
}

func parsePage(page []byte) (elements []element, branch, ok bool) {
	if len(page) < pageHeaderSize {
		return nil, false, false
	}
	kind, count := order.Uint16(page[8:]), int(order.Uint16(page[10:]))
	branch = kind == branchPage && count > 0
	if !branch && kind != leafPage || pageHeaderSize+count*elementSize > len(page) {
		return nil, false, false
	}
	elements = make([]element, count)
	for i := range elements {
		// Offsets count from the element itself.
		e, b := &elements[i], page[pageHeaderSize+i*elementSize:]
		field := func(n int) uint64 { return uint64(order.Uint32(b[4*n:])) }
		var offset, keySize, valueSize uint64
		if branch {
			offset, keySize, e.child = field(0), field(1), order.Uint64(b[8:])
		} else {
			e.bucket, offset, keySize, valueSize = field(0)&isBucket != 0, field(1), field(2), field(3)
		}
		if keySize == 0 || offset+keySize+valueSize > uint64(len(b)) {
			return nil, false, false
		}
		e.key, e.value = b[offset:][:keySize], b[offset+keySize:][:valueSize]
	}
	return elements, branch, true
}
