package fleet

import (
	"bytes"
	"encoding/json"
	"strings"
	"unicode"
)

// clean drops what could steer a terminal, forge a line or reorder one.
func clean(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return -1
		}
		return r
	}, text)
}

// cleanTree cleans the values in decoded JSON, in place.
func cleanTree(node any) any {
	switch node := node.(type) {
	case string:
		return clean(node)
	case []any:
		for i := range node {
			node[i] = cleanTree(node[i])
		}
	case map[string]any:
		for key := range node {
			node[key] = cleanTree(node[key])
		}
	}
	return node
}

// Cleaned returns a copy of some plain data, with all of its text cleaned.
func Cleaned[T any](data T) (out T) {
	// What has been encoded can be decoded.
	text, _ := json.Marshal(data)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var tree any
	_ = decoder.Decode(&tree)
	text, _ = json.Marshal(cleanTree(tree))
	_ = json.Unmarshal(text, &out)
	return out
}

// serverError is an error whose text the server may have chosen.
type serverError struct{ error }

func (e serverError) Error() string { return clean(e.error.Error()) }
func (e serverError) Unwrap() error { return e.error }
