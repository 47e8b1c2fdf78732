package machineconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v4"
)

// Keys are values for some of the cluster's own secrets, which can be put into
// any config while all else in it stays. Keys must not be copied.
type Keys struct {
	// Values are by path. A config that lacks one, as a worker's lacks a CA's
	// key, does not get it.
	Values map[string]string
	// AcceptedAt, if set, is the path of a list of further CAs to trust, and
	// Accepted is the one entry that it should have, if any.
	AcceptedAt, Accepted string

	edited sync.Map
}

// Format prints no secret, whatever the verb.
func (*Keys) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, "keys") }

// In reports whether a config has the keys. A nil Config does not.
func (k *Keys) In(c *Config) bool {
	if c == nil {
		return false
	}
	var accepted []string
	for _, f := range c.fields {
		if !k.covers(f) || f.value == "" {
			continue
		}
		if want, listed := k.Values[f.path]; !listed {
			accepted = append(accepted, f.value)
		} else if f.value != want {
			return false
		}
	}
	return strings.Join(accepted, "") == k.Accepted
}

func (k *Keys) covers(f field) bool {
	_, listed := k.Values[f.path]
	return f.document == "" && (listed || k.AcceptedAt != "" && under(f.path, k.AcceptedAt))
}

// Into returns a config with the keys.
func (k *Keys) Into(c *Config) (*Config, error) {
	if k.In(c) {
		return c, nil
	}
	if edited, ok := k.edited.Load(c); ok {
		return edited.(*Config), nil
	}
	raw, err := k.rewrite(c.raw)
	if err != nil {
		// The library's message can quote the config.
		return nil, errors.New("the machine config cannot be written back")
	}
	edited, err := Parse(raw)
	if err != nil {
		return nil, err
	}
	rest := func(c *Config) []field { return slices.DeleteFunc(slices.Clone(c.fields), k.covers) }
	if !k.In(edited) || !slices.Equal(rest(c), rest(edited)) {
		return nil, errors.New("the machine config is written in a way that does not let its keys be changed alone")
	}
	edited.hidden = c.hidden
	k.edited.Store(c, edited)
	return edited, nil
}

func (k *Keys) rewrite(raw []byte) ([]byte, error) {
	var out bytes.Buffer
	decoder, encoder := yaml.NewDecoder(bytes.NewReader(raw)), yaml.NewEncoder(&out)
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			err = encoder.Close()
			return out.Bytes(), err
		} else if err != nil {
			return nil, err
		}
		root := document.Content[0]
		if root.Kind != yaml.MappingNode {
			continue
		}
		if scalarAt(root, "kind") == "" {
			k.set(root)
		}
		if err := encoder.Encode(&document); err != nil {
			return nil, err
		}
	}
}

func (k *Keys) set(root *yaml.Node) {
	text := func(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value} }
	for _, path := range slices.Sorted(maps.Keys(k.Values)) {
		if parent, i := locate(root, path); i >= 0 && parent.Content[i+1].Value != "" {
			parent.Content[i+1] = text(k.Values[path])
		}
	}

	parent, i := locate(root, k.AcceptedAt)
	if i >= 0 {
		parent.Content = slices.Delete(parent.Content, i, i+2)
	}
	if parent != nil && k.Accepted != "" {
		entry := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{text("crt"), text(k.Accepted)}}
		_, name, _ := strings.Cut(k.AcceptedAt, ".")
		parent.Content = append(parent.Content, text(name), &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{entry}})
	}
}

// locate returns the mapping that holds the last key of a path, or nil, and the
// place of that key in it, or -1.
func locate(mapping *yaml.Node, path string) (*yaml.Node, int) {
	key, rest, deeper := strings.Cut(path, ".")
	for i := 0; i < len(mapping.Content); i += 2 {
		switch value := mapping.Content[i+1]; {
		case mapping.Content[i].Value != key:
		case !deeper:
			return mapping, i
		case value.Kind == yaml.MappingNode:
			return locate(value, rest)
		}
	}
	if deeper {
		return nil, -1
	}
	return mapping, -1
}

// TrustsMore reports whether a config accepts CAs besides its own, as one from
// the middle of a rotation does.
func (c *Config) TrustsMore() bool {
	return c.Uses([]string{"machine.acceptedCAs", "cluster.acceptedCAs"}) != ""
}
