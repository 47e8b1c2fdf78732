package machineconfig

import (
	"strconv"
	"strings"
)

// Field is one leaf of a config. Its value may be secret.
type Field struct {
	// Document is "Kind" or "Kind/name", and empty for the v1alpha1 document.
	Document    string
	Path, Value string
	// Secret is set if the field's place or form says so.
	Secret bool
}

// Key is one step of a path: the name of an entry, or else an index.
type Key struct {
	Name  string
	Index int
}

// IsIndex reports whether the step is into a list.
func (k Key) IsIndex() bool { return k.Index >= 0 }

// Fields returns the leaves of each document, sorted by key.
func (c *Config) Fields() []Field {
	fields := make([]Field, len(c.fields))
	for i, f := range c.fields {
		fields[i] = Field{f.document, f.path, f.value, f.secret}
	}
	return fields
}

// Shower returns what makes the name and the value of a field safe to show.
func (c *Config) Shower() func(Field) (name, value string) {
	v := newVeil(c)
	return func(f Field) (string, string) {
		own := field{f.Document, f.Path, f.Value, f.Secret}
		return v.name(own), v.value(own)
	}
}

// Unplaced returns the field without its place in any list.
func (f Field) Unplaced() Field {
	f.Path = anyIndex.ReplaceAllString(f.Path, "[]")
	return f
}

// Keys returns the steps of the field's path.
func (f Field) Keys() []Key {
	var keys []Key
	for rest := f.Path; rest != ""; rest = strings.TrimPrefix(rest, ".") {
		key, length := Key{Index: -1}, strings.IndexAny(rest+".", ".[")
		if quoted, err := strconv.QuotedPrefix(rest); err == nil && rest[0] == '"' {
			key.Name, _ = strconv.Unquote(quoted)
			length = len(quoted)
		} else if rest[0] == '[' {
			length = strings.IndexByte(rest, ']') + 1
			key.Index, _ = strconv.Atoi(rest[1 : length-1])
		} else {
			key.Name = rest[:length]
		}
		keys, rest = append(keys, key), rest[length:]
	}
	return keys
}
