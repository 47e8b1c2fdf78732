package catalog

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"sigs.k8s.io/yaml"
)

//go:embed components/*.yaml
var components embed.FS

// Names are those of the catalog's components, in order.
func Names() (names []string) {
	entries, _ := fs.ReadDir(components, "components") // It is embedded.
	for _, e := range entries {
		names = append(names, strings.TrimSuffix(e.Name(), ".yaml"))
	}
	return names
}

// Find returns the descriptor of one of Names.
func Find(name string) (*Descriptor, error) {
	text, err := components.ReadFile("components/" + name + ".yaml")
	if err != nil {
		return nil, fmt.Errorf("the catalog has no component %q: the choices are %s", name, strings.Join(Names(), ", "))
	}
	d := &Descriptor{}
	if err := yaml.UnmarshalStrict(text, d); err != nil {
		return nil, fmt.Errorf("read the catalog's %s: %w", name, err)
	}
	return d, nil
}
