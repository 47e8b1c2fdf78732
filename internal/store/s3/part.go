package s3

import (
	"bytes"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"sync"
	"syscall"
)

// partSize is the least that S3 allows.
const partSize = 5 << 20

// part is a buffer for one part of an upload. It lies outside the Go heap, where it
// would cost twice its size, since the collector lets garbage grow in proportion.
type part struct {
	// mu guards against the HTTP client, which may read a body after its request has failed.
	mu     sync.RWMutex
	memory []byte
	data   []byte
}

func newPart() (*part, error) {
	memory, err := syscall.Mmap(-1, 0, partSize, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("allocate a buffer: %w", err)
	}
	return &part{memory: memory}, nil
}

func (p *part) free() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = syscall.Munmap(p.memory) // It fails only on what was never mapped.
	p.memory, p.data = nil, nil
}

// fill is io.ReadFull, except that it tells the end of content from content's own
// io.ErrUnexpectedEOF. Only the last part is short.
func (p *part) fill(content io.Reader) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.data = p.memory[:0]; len(p.data) < partSize; {
		n, err := content.Read(p.memory[len(p.data):])
		if p.data = p.memory[:len(p.data)+n]; err == io.EOF {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (p *part) ReadAt(b []byte, offset int64) (int, error) {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return bytes.NewReader(p.data).ReadAt(b, offset)
}

func (p *part) size() int64 { return int64(len(p.data)) }

func (p *part) reader() io.ReadSeeker { return io.NewSectionReader(p, 0, p.size()) }

// md5 is the checksum that every server checks, and that Object Lock demands.
func (p *part) md5() string {
	sum := md5.Sum(p.data)
	return base64.StdEncoding.EncodeToString(sum[:])
}
