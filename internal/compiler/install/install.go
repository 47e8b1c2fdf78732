// Package install compiles the manifests that put the operator into a cluster.
//
// Their one source is the Helm chart, which it renders without Helm. The same
// input gives the same bytes, and it contacts no cluster.
package install

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/charts"
)

// DefaultNamespace is where the manager runs.
const DefaultNamespace = "lemnos-system"

const crdPhase = "00-crds"

// Bundle is manifests in the order in which to apply them.
type Bundle struct {
	// Name is that of the command which compiles it.
	Name   string  `json:"bundle"`
	Phases []Phase `json:"phases"`
}

// Phase is what can be applied at once, when the gates of the one before are open.
type Phase struct {
	// Name begins with its number.
	Name string `json:"name"`
	// After names that phase, which may be in another bundle.
	After string `json:"after,omitempty"`
	Gates []Gate `json:"gates"`
	Files []File `json:"-"`
}

// File has a path with forward slashes.
type File struct {
	Path    string
	Content []byte
}

// Launch returns the custom resource definitions.
func Launch() (*Bundle, error) {
	paths, err := fs.Glob(charts.FS, chartDir+"/crds/*.yaml")
	if err != nil {
		return nil, err
	}
	b := &Bundle{Name: "launch"}
	for _, p := range paths {
		content, err := charts.FS.ReadFile(p)
		if err != nil {
			return nil, err
		}
		if err := b.add(crdPhase, path.Base(p), string(content)); err != nil {
			return nil, err
		}
	}
	return b, nil
}

// Enable returns the manager and all else that it needs. The values override the chart's.
func Enable(namespace string, values Values) (*Bundle, error) {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, fmt.Errorf("%q cannot name a namespace: use up to 63 lower-case letters, digits and hyphens", namespace)
	}
	overrides := Values{"namespace": map[string]any{"create": true}}
	overrides.Merge(values)
	rendered, err := render(namespace, overrides)
	if err != nil {
		return nil, err
	}
	b := &Bundle{Name: "enable"}
	for _, f := range rendered {
		if err := b.add(path.Dir(f.Path), path.Base(f.Path), string(f.Content)); err != nil {
			return nil, err
		}
	}
	b.Phases[0].After = crdPhase
	return b, nil
}

// add puts a file, unless it is empty, into the last phase or a new one.
func (b *Bundle) add(phase, name, content string) error {
	content = strings.TrimPrefix(strings.TrimSpace(content), "---\n")
	if content == "" {
		return nil
	}
	gates, err := gatesOf(content)
	if err != nil {
		return fmt.Errorf("read %s/%s: %w", phase, name, err)
	}
	switch n := len(b.Phases); {
	case n == 0:
		b.Phases = []Phase{{Name: phase}}
	case b.Phases[n-1].Name != phase:
		b.Phases = append(b.Phases, Phase{Name: phase, After: b.Phases[n-1].Name})
	}
	p := &b.Phases[len(b.Phases)-1]
	p.Gates = append(p.Gates, gates...)
	p.Files = append(p.Files, File{Path: name, Content: []byte(content + "\n")})
	return nil
}

// Stream returns every phase as one YAML stream.
func (b *Bundle) Stream() []byte {
	var out bytes.Buffer
	for _, p := range b.Phases {
		for _, f := range p.Files {
			fmt.Fprintf(&out, "---\n# %s/%s\n%s", p.Name, f.Path, f.Content)
		}
	}
	return out.Bytes()
}
