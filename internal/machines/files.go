package machines

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/files"
)

// header marks the files that Sync may replace or remove.
const header = "# Written by Lemnos, for review. To change this machine, edit its TalosCluster.\n"

// Files returns each machine's manifest, by the name of its file.
func Files(machines []v1alpha1.TalosMachine) (map[string][]byte, error) {
	manifests := make(map[string][]byte, len(machines))
	for i := range machines {
		text, err := yaml.Marshal(&machines[i])
		if err != nil {
			return nil, fmt.Errorf("encode the machine %s: %w", machines[i].Name, err)
		}
		manifests[machines[i].Name+".yaml"] = append([]byte(header), text...)
	}
	return manifests, nil
}

// Changes are the names of the files that differ from what they should be.
type Changes struct{ Write, Remove []string }

// Compare says what Sync would do. A file that Lemnos did not write is never
// removed, and is an error if it has a manifest's name.
func Compare(dir string, manifests map[string][]byte) (changes Changes, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return changes, err
	}
	missing := maps.Clone(manifests)
	for _, e := range entries {
		if e.IsDir() || filepath.Ext(e.Name()) != ".yaml" {
			continue
		}
		text, err := os.ReadFile(filepath.Join(dir, e.Name()))
		if err != nil {
			return changes, err
		}
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
		switch want, ours := manifests[e.Name()], bytes.HasPrefix(text, []byte(header)); {
		case want == nil && ours:
			changes.Remove = append(changes.Remove, e.Name())
		case want != nil && !ours:
			return changes, fmt.Errorf("%s was not written by Lemnos, and is in the way", filepath.Join(dir, e.Name()))
		case bytes.Equal(text, want):
			delete(missing, e.Name())
		}
	}
	changes.Write = slices.Sorted(maps.Keys(missing))
	return changes, nil
}

// Sync makes dir hold the manifests and no stale ones. It writes only those that
// differ, and returns what it has done, also after an error.
func Sync(dir string, manifests map[string][]byte) (done Changes, err error) {
	changes, err := Compare(dir, manifests)
	if err == nil && len(changes.Write) > 0 {
		err = os.MkdirAll(dir, files.PublicDir)
	}
	if err != nil {
		return done, err
	}
	for _, name := range changes.Write {
		if err := files.Replace(filepath.Join(dir, name), manifests[name], files.Public); err != nil {
			return done, err
		}
		done.Write = append(done.Write, name)
	}
	for _, name := range changes.Remove {
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return done, err
		}
		done.Remove = append(done.Remove, name)
	}
	return done, nil
}
