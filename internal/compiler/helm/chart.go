// Package helm finds and renders a chart as `helm template` does. It is the only
// package that links Helm, and it links only the loader and the template
// engine: Helm's actions and downloaders bring much of kubectl and a plugin runtime.
package helm

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
)

// Chart is a chart on disk or in memory.
type Chart struct {
	path    string
	archive []byte
}

// Open returns the chart in a folder or an archive. It is read when it is rendered.
func Open(path string) Chart { return Chart{path: path} }

// load reads the chart anew, since rendering changes it.
func (c Chart) load() (loaded *chart.Chart, err error) {
	if c.path != "" {
		loaded, err = loader.Load(c.path)
	} else {
		loaded, err = loader.LoadArchive(bytes.NewReader(c.archive))
	}
	if err != nil {
		return nil, fmt.Errorf("load the chart: %w", err)
	}
	if loaded.Metadata.Type == "library" {
		return nil, errors.New("it is a library chart, which has no objects of its own")
	}
	var missing []string
	for _, wanted := range loaded.Metadata.Dependencies {
		if !slices.ContainsFunc(loaded.Dependencies(), func(have *chart.Chart) bool { return have.Name() == wanted.Name }) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf(`the chart depends on %s, which its charts folder lacks; run "helm dependency build"`, strings.Join(missing, ", "))
	}
	return loaded, nil
}
