package hub

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// maxEntries bounds the fields and list items of a message's body. Decoded, an empty one takes sixty times its size.
const maxEntries = 1000

var errNoMessage = errors.New("it is no protocol buffer")

// codec is gRPC's own, but counts a message's entries before it decodes them.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(v any) ([]byte, error) {
	if m, ok := v.(proto.Message); ok {
		return proto.Marshal(m)
	}
	return nil, errNoMessage
}

func (codec) Unmarshal(data []byte, v any) error {
	if countEntries(data, 1) > maxEntries {
		return fmt.Errorf("a message has at most %d entries", maxEntries)
	} else if m, ok := v.(proto.Message); ok {
		return proto.Unmarshal(data, m)
	}
	return errNoMessage
}

// countEntries stops at what is malformed, which decoding then reports.
func countEntries(data []byte, depth int) (n int) {
	for ; len(data) > 0 && n <= maxEntries; n++ {
		_, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if _, _, tag := protowire.ConsumeTag(data); kind == protowire.BytesType && depth > 0 {
			body, _ := protowire.ConsumeBytes(data[tag:])
			n += countEntries(body, depth-1)
		}
		data = data[size:]
	}
	return n
}
