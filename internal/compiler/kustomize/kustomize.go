// Package kustomize renders an overlay. It is the only package that links Kustomize.
package kustomize

import (
	"context"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Kustomize keeps an overlay's OpenAPI schema in a global.
var building sync.Mutex

// Build returns what `kustomize build dir` prints with no flags: it runs no
// plugin and no Helm, and it fetches remote resources.
func Build(ctx context.Context, dir string) ([]byte, error) {
	type result struct {
		text []byte
		err  error
	}
	// The library takes no context, and its downloads have no deadline.
	done := make(chan result, 1)
	go func() {
		text, err := build(dir)
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func build(dir string) ([]byte, error) {
	building.Lock()
	defer building.Unlock()

	options := krusty.MakeDefaultOptions()
	options.Reorder = krusty.ReorderOptionUnspecified // As the program has it.
	resources, err := krusty.MakeKustomizer(options).Run(filesys.MakeFsOnDisk(), dir)
	if err != nil {
		return nil, err
	}
	return resources.AsYaml()
}
