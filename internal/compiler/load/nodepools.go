package load

import (
	"path/filepath"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/yamldoc"
)

const workersField diag.Path = "spec.workers"

// nodePool is a NodePool of the files, and its place among the cluster's workers.
type nodePool struct {
	*v1alpha1.NodePool

	index int
}

func (np nodePool) field() diag.Path { return workersField.Index(np.index) }

// isNodePool reports whether a document is, or was evidently meant as, a NodePool.
func isNodePool(root *yaml.Node) bool {
	_, near := diag.Closest(yamldoc.Text(root, "kind"), []string{v1alpha1.NodePoolKind})
	return near
}

// decodeNodePools adds each as a further entry of workers, with its fields under that entry's path.
func (s *source) decodeNodePools(documents []position) (problems diag.List) {
	for _, at := range documents {
		np := nodePool{&v1alpha1.NodePool{}, len(s.cluster.Spec.Workers)}
		own := &source{fields: map[diag.Path]position{}, reported: map[diag.Path]bool{}}
		d := &decoder{source: own, file: at.file, schemas: map[reflect.Type]*schema{}}
		d.value("", at.line, at.value, reflect.ValueOf(np.NodePool).Elem())
		problems.Add(d.problems...)

		if np.Spec.Cluster != s.cluster.Name {
			problems.Add(own.locate(diag.List{diag.Errorf("spec.cluster", "%q is not the cluster of these files", np.Spec.Cluster).
				WithFix("Write cluster: %s, or leave the NodePool out.", s.cluster.Name)})...)
			continue
		}
		if want := v1alpha1.NodePoolName(np.Spec.Cluster, np.Spec.Name); strings.Contains(np.Spec.Name, "{{") {
			problems.Add(own.locate(diag.List{diag.Errorf("spec.name", "a NodePool's name cannot be a template").WithFix("Write it out.")})...)
		} else if np.Spec.Name != "" && np.Name != want {
			problems.Add(own.locate(diag.List{diag.Errorf("metadata.name", "a NodePool is named after its spec.cluster and spec.name").WithFix("Write name: %s.", want)})...)
		}

		for field, place := range own.fields {
			if rest, ok := strings.CutPrefix(string(field), "spec"); ok {
				s.fields[np.field()+diag.Path(rest)], s.reported[np.field()+diag.Path(rest)] = place, own.reported[field]
			}
		}
		alone := v1alpha1.TalosClusterSpec{Workers: []v1alpha1.Pool{np.Spec.Pool}}
		alone.EachPatch(func(_ string, p *v1alpha1.Patch) { p.File = s.rebase(at.file, p.File) })
		s.cluster.Spec.Workers, s.nodePools = append(s.cluster.Spec.Workers, alone.Workers...), append(s.nodePools, np)
	}
	return problems
}

// rebase returns a path that is relative to another file as the cluster file would write it.
func (s *source) rebase(file, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	// Without a working directory, no file could have been read by a relative path.
	from, _ := filepath.Abs(filepath.Dir(s.file))
	to, _ := filepath.Abs(filepath.Join(filepath.Dir(file), path))
	if relative, err := filepath.Rel(from, to); err == nil {
		return filepath.ToSlash(relative)
	}
	return to
}

// asWritten returns a field's path in its own document.
func (s *source) asWritten(field diag.Path) diag.Path {
	for _, np := range s.nodePools {
		if rest, ok := strings.CutPrefix(string(field), string(np.field())); ok {
			return "spec" + diag.Path(rest)
		}
	}
	return field
}

// SplitNodePools takes the entries that were written as NodePools out of what Declared
// has returned, and returns them as NodePools, with any change that was made to them.
func (p *Project) SplitNodePools(spec *v1alpha1.TalosClusterSpec) (pools []*v1alpha1.NodePool) {
	for _, written := range p.source.nodePools {
		np := written.DeepCopy()
		np.Spec.Pool = spec.Workers[written.index]
		pools = append(pools, np)
	}
	if spec.Workers = spec.Workers[:len(spec.Workers)-len(pools)]; len(pools) > 0 && len(spec.Workers) == 0 {
		spec.Workers = nil
	}
	return pools
}
