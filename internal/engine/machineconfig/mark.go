package machineconfig

import (
	"bytes"
	"slices"
)

// restoreMark is a comment, which Talos keeps and Hash ignores. It is the one
// thing that a control plane without etcd data can tell every other laptop.
const restoreMark = "# lemnos: this cluster is restored from a backup, and must not be bootstrapped empty\n"

// Marked reports whether a restore delivered the config. A nil Config is not marked.
func (c *Config) Marked() bool { return c != nil && bytes.Contains(c.raw, []byte(restoreMark)) }

// WithMark returns the config as a restore delivers it.
func (c *Config) WithMark() *Config {
	if c.Marked() {
		return c
	}
	marked := *c
	marked.raw = slices.Concat([]byte(restoreMark), bytes.TrimPrefix(c.raw, []byte("\uFEFF")))
	return &marked
}
