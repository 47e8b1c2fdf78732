package machineconfig

import (
	"crypto/sha256"
	"sync"
)

// Cache parses each text once. A node's config is read at every look, and is
// mostly one that was rendered too. The zero value is ready, and safe for
// concurrent use.
type Cache struct {
	parsed sync.Map
}

// Parse is the package's Parse.
func (c *Cache) Parse(raw []byte) (*Config, error) {
	entry, _ := c.parsed.LoadOrStore(sha256.Sum256(raw), sync.OnceValues(func() (*Config, error) { return Parse(raw) }))
	parse, _ := entry.(func() (*Config, error))
	return parse()
}
