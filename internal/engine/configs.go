package engine

import (
	"fmt"
	"sync"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// configs implements plan.Configs, rendering and parsing each config once.
type configs struct {
	renderer *render.Renderer
	scrubber *machineconfig.Scrubber
	cache    *machineconfig.Cache

	mu     sync.Mutex
	parsed map[configKey]*machineconfig.Config
}

type configKey struct {
	node     string
	versions render.Versions
}

func newConfigs(renderer *render.Renderer, scrubber *machineconfig.Scrubber, cache *machineconfig.Cache) *configs {
	return &configs{renderer: renderer, scrubber: scrubber, cache: cache, parsed: map[configKey]*machineconfig.Config{}}
}

func (c *configs) Config(node string, versions render.Versions) (*machineconfig.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	key := configKey{node, versions}
	if parsed, ok := c.parsed[key]; ok {
		return parsed, nil
	}
	rendered, err := c.renderer.Node(node, versions)
	if err != nil {
		return nil, err
	}
	parsed, err := c.cache.Parse(rendered.Bytes)
	if err != nil {
		return nil, fmt.Errorf("read back the config of %s: %w", node, err)
	}
	parsed = parsed.Hiding(rendered.Hidden)
	c.scrubber.Learn(parsed.Secrets()...)
	c.parsed[key] = parsed
	return parsed, nil
}
