package vmkit

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"

	"lemnos.dev/lemnos/internal/backend"
)

// Pack returns the base64 of the gzip of user data, which is empty if that is.
func Pack(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	var packed bytes.Buffer
	// The level is valid, and a buffer takes every write.
	writer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// CheckSize returns ErrInvalid if user data is larger, as it is sent, than a site takes.
func CheckSize(size, limit int) error {
	if size > limit {
		return fmt.Errorf("%w: the machine config takes %d bytes as user data, and the limit is %d; move inline manifests and large files out of it",
			backend.ErrInvalid, size, limit)
	}
	return nil
}
