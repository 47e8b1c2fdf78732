package packbuild

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	packs "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/yamldoc"
)

func openManifests(names []string, document *load.Document) (source, diag.List) {
	const field diag.Path = "spec.manifests"
	var (
		all      objects
		problems diag.List
	)
	for i, name := range names {
		paths, err := manifestFiles(document.Resolve(name))
		if err != nil {
			problems.Add(unreadable(field.Index(i), document.Resolve(name), err))
		}
		for _, path := range paths {
			found, err := readManifests(path)
			if err != nil {
				problems.Add(unreadable(field.Index(i), path, err))
			}
			all = append(all, found...)
		}
	}
	return source{field, func(context.Context, time.Time) (objects, error) {
		copies := make(objects, len(all))
		for i, object := range all {
			copies[i] = object.DeepCopy()
		}
		return copies, nil
	}}, problems
}

// manifestFiles returns path, or the manifests directly in that folder, by name.
func manifestFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		name := entry.Name()
		if !entry.IsDir() && !strings.HasPrefix(name, ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			paths = append(paths, filepath.Join(path, name))
		}
	}
	if len(paths) == 0 {
		return nil, errors.New("the folder has no .yaml, .yml or .json file")
	}
	return paths, nil
}

func readManifests(path string) (objects, error) {
	text, err := files.Read(path, artifact.MaxLayerSize)
	if err != nil {
		return nil, err
	}
	found, err := artifact.Parse(yamldoc.Normalize(text))
	// A folder may hold the PackBuild file itself, which no cluster would know.
	return slices.DeleteFunc(found, func(object *unstructured.Unstructured) bool {
		return object.GetAPIVersion() == packs.APIVersion && object.GetKind() == kind
	}), err
}
