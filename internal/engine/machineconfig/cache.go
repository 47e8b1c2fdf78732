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
	// respelled holds documents, since the nodes of a pool share their largest.
	respelled sync.Map
}

// Parse is the package's Parse.
func (c *Cache) Parse(raw []byte) (*Config, error) {
	entry, _ := c.parsed.LoadOrStore(sha256.Sum256(raw), sync.OnceValues(func() (*Config, error) { return parseWith(raw, c.respellDocument) }))
	parse, _ := entry.(func() (*Config, error))
	return parse()
}

func (c *Cache) respellDocument(text []byte) []byte {
	entry, _ := c.respelled.LoadOrStore(sha256.Sum256(text), sync.OnceValue(func() []byte { return respellDocument(text) }))
	respell, _ := entry.(func() []byte)
	return respell()
}
