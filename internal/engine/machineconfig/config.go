// Package machineconfig reads and compares Talos machine configs by content.
//
// It never depends on Talos's own loader, which rejects a whole config for one
// kind or field from a newer release. Comments, quoting, key order, spelling and
// empty sections do not count, since each tool and release has its own.
//
// A Config holds secrets. Only Bytes, Fields and Secrets give them out: a Config
// does not print or marshal, and a diff is redacted before it is returned.
package machineconfig

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxFields bounds the work that aliases in a small document can cause.
const maxFields = 200_000

// Config is an immutable, parsed machine config.
type Config struct {
	raw    []byte
	fields []field
	hash   string
	// hidden holds text that is secret for where it came from, not for where it is.
	hidden []string
}

// field is one leaf of a document: a scalar, or an empty map or list.
type field struct {
	// document is "Kind" or "Kind/name", and empty for the v1alpha1 document.
	document string
	// path leads to the leaf, as in machine.certSANs[0].
	path  string
	value string
	// secret is set for a value that must not be shown.
	secret bool
}

// Parse reads a config of one or more YAML documents. Its errors never quote
// the input.
func Parse(raw []byte) (*Config, error) { return parseWith(raw, respellDocument) }

func parseWith(raw []byte, respellOne func([]byte) []byte) (*Config, error) {
	// Talos's loader would expand aliases without limit.
	if bytes.ContainsRune(raw, '&') {
		if _, err := parse(raw, raw); err != nil {
			return nil, err
		}
	}
	return parse(raw, respell(raw, respellOne))
}

func parse(raw, text []byte) (*Config, error) {
	var main, rest flattener

	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for n := 1; ; n++ {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("document %d of the machine config is not valid YAML", n)
		}
		root := document.Content[0]
		if root.ShortTag() == "!!null" {
			continue
		}
		if root.Kind != yaml.MappingNode {
			return nil, fmt.Errorf("document %d of the machine config is not a mapping", n)
		}

		into := &main
		if kind := scalarAt(root, "kind"); kind != "" {
			into = &rest
			into.kind, into.document = kind, strings.TrimSuffix(kind+"/"+scalarAt(root, "name"), "/")
		}
		if err := into.walk(root, "", false); err != nil {
			return nil, err
		}
	}

	c := &Config{raw: raw, fields: slices.Concat(main.fields, rest.fields)}
	sum := sha256.New()
	for _, f := range c.fields {
		sum.Write(fmt.Appendf(nil, "%q %q %q\n", f.document, f.path, f.value))
	}
	c.hash = "sha256:" + hex.EncodeToString(sum.Sum(nil))
	return c, nil
}

// Hiding returns the config with more text that its diffs must not show.
func (c *Config) Hiding(hidden []string) *Config {
	out := *c
	out.hidden = hidden
	return &out
}

// Bytes returns the text that was parsed, secrets included.
func (c *Config) Bytes() []byte { return c.raw }

// Hash identifies the content. Journals store it, so it must never change for
// a given config. A nil Config has the empty hash.
func (c *Config) Hash() string {
	if c == nil {
		return ""
	}
	return c.hash
}

// Format prints only the hash, whatever the verb.
func (c *Config) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, c.Hash()) }

// value returns the scalar at a path of the v1alpha1 document, or "".
func (c *Config) value(path string) string {
	for _, f := range c.fields {
		if f.document == "" && f.path == path {
			return f.value
		}
	}
	return ""
}

// under reports whether path is prefix or lies below it.
func under(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func underAny(path string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return under(path, prefix) })
}

// flattener turns documents into fields, with map keys in sorted order.
type flattener struct {
	kind, document string
	fields         []field
}

func (f *flattener) walk(node *yaml.Node, path string, secret bool) error {
	if len(f.fields) >= maxFields || len(path) > 4096 {
		return fmt.Errorf("the machine config has more than %d fields, or nests without end", maxFields)
	}

	switch {
	case node.Kind == yaml.AliasNode:
		return f.walk(node.Alias, path, secret)
	case node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null":
		// Talos reads a null as an absent field.
	case node.Kind == yaml.ScalarNode:
		f.add(path, node.Value, secret || secretField(f.kind, path, node.Value))
	case node.Kind == yaml.SequenceNode:
		return f.walkList(node, path, secret)
	default:
		return f.walkMap(node, path, secret)
	}
	return nil
}

func (f *flattener) walkList(node *yaml.Node, path string, secret bool) error {
	if len(node.Content) == 0 && emptinessCounts(f.kind, path) {
		f.add(path, "[]", false)
	}
	for i, item := range node.Content {
		if err := f.walk(item, path+"["+strconv.Itoa(i)+"]", secret); err != nil {
			return err
		}
	}
	return nil
}

func (f *flattener) walkMap(node *yaml.Node, path string, secret bool) error {
	if len(node.Content) == 0 && emptinessCounts(f.kind, path) {
		f.add(path, "{}", false)
	}
	pairs := slices.SortedStableFunc(slices.Chunk(node.Content, 2), func(a, b []*yaml.Node) int {
		return cmp.Compare(a[0].Value, b[0].Value)
	})
	for _, pair := range pairs {
		key := pair[0].Value
		if err := f.walk(pair[1], child(path, key), secret || secretKey(key)); err != nil {
			return err
		}
	}
	return nil
}

func (f *flattener) add(path, value string, secret bool) {
	f.fields = append(f.fields, field{document: f.document, path: path, value: value, secret: secret})
}

// child extends a path by a key, quoting a key that would read as a path.
func child(path, key string) string {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`.[]"`, r) }
	if key == "" || strings.ContainsFunc(key, odd) {
		key = strconv.Quote(key)
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

func scalarAt(mapping *yaml.Node, key string) string {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1].Value
		}
	}
	return ""
}
