package release

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Knows reports whether the release loads config documents of this kind.
func (r Release) Knows(kind string) bool {
	return !slices.ContainsFunc(additions, func(a addition) bool { return !a.since.includes(r) && slices.Contains(a.kinds, kind) })
}

// CheckConfig refuses a config with a kind or a field that came after the
// release. Like Talos, it quotes the value of such a field.
func (r Release) CheckConfig(text []byte) error {
	later := slices.DeleteFunc(slices.Clone(additions), func(a addition) bool { return a.since.includes(r) })
	if len(later) == 0 {
		return nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document map[string]any
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("decode error: %w", err)
		}
		for _, a := range later {
			if err := a.refuse(document); err != nil {
				return err
			}
		}
	}
}

// refuse fails if document uses the addition.
func (a addition) refuse(document map[string]any) error {
	kind, _ := document["kind"].(string)
	if slices.Contains(a.kinds, kind) {
		return fmt.Errorf("%q %q: not registered", kind, document["apiVersion"])
	}
	for _, path := range a.fields[kind] {
		if found, ok := excerpt(document, strings.Split(path, ".")); ok {
			quoted, err := yaml.Marshal(found)
			if err != nil {
				return err
			}
			return fmt.Errorf("unknown keys found during decoding:\n%s", quoted)
		}
	}
	return nil
}

// excerpt returns the first value at path, inside the maps and lists that lead to it.
func excerpt(value any, path []string) (any, bool) {
	if len(path) == 0 {
		return value, true
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if found, ok := excerpt(item, path); ok {
				return []any{found}, true
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if path[0] != key && path[0] != "*" {
				continue
			}
			if found, ok := excerpt(value[key], path[1:]); ok {
				return map[string]any{key: found}, true
			}
		}
	}
	return nil, false
}
