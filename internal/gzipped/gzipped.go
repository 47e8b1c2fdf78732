// Package gzipped compresses what must fit into a Kubernetes object, and unpacks it within a limit.
package gzipped

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
)

// Pack compresses text.
func Pack(text []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	// A buffer takes every write.
	_, _ = w.Write(text)
	_ = w.Close()
	return packed.Bytes()
}

// TooLargeError has the limit, in bytes, that [Unpack] stopped at.
type TooLargeError int

func (limit TooLargeError) Error() string {
	return fmt.Sprintf("it unpacks to more than %d KiB", int(limit)>>10)
}

// Unpack undoes [Pack], and reads no further than limit bytes.
func Unpack(packed []byte, limit int) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(text) > limit {
		return nil, TooLargeError(limit)
	}
	return text, err
}
