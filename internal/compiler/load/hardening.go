package load

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// isHardening reports whether a document is, or was evidently meant as, a HardeningProfile.
func isHardening(root *yaml.Node) bool {
	_, near := diag.Closest(yamldoc.Text(root, "kind"), []string{v1alpha1.HardeningProfileKind})
	return near
}

// decodeHardening adds profiles, with their fields under the paths that the engine gives them.
func (s *source) decodeHardening(documents []position) diag.List {
	s.hardening = map[string]*v1alpha1.HardeningProfile{}
	d := &decoder{source: s, schemas: map[reflect.Type]*schema{}}
	for _, at := range documents {
		var name string
		if _, metadata := yamldoc.Lookup(at.value, "metadata"); metadata != nil {
			name = yamldoc.Text(yamldoc.Resolve(metadata), "name")
		}
		field := cluster.HardeningField(name)
		switch first, twice := s.fields[field]; {
		case len(validation.IsDNS1123Subdomain(name)) > 0:
			d.problems.Add(diag.Errorf("metadata.name", "%q is not the name of a HardeningProfile", name).
				WithFix("Give it one of lower-case letters, digits, dots and hyphens.").At(at.file, at.line))
		case twice:
			d.problems.Add(diag.Errorf("", "a second HardeningProfile %q; the first is at %s:%d", name, first.file, first.line).
				WithFix("Keep one, or give them different names.").At(at.file, at.line))
		default:
			d.file, s.hardening[name] = at.file, &v1alpha1.HardeningProfile{}
			d.value(field, at.line, at.value, reflect.ValueOf(s.hardening[name]).Elem())
		}
	}
	return d.problems
}

func (s *source) hardeningSpecs() map[string]v1alpha1.HardeningProfileSpec {
	specs := map[string]v1alpha1.HardeningProfileSpec{}
	for name, profile := range s.hardening {
		specs[name] = profile.Spec
	}
	return specs
}

// sysctlField narrows the origin of a profile's sysctl to its own entry.
func (s *source) sysctlField(o render.Origin) diag.Path {
	name, isSysctl := strings.CutPrefix(o.Path, "machine.sysctls")
	entry := o.Field.Key(strings.Trim(name, `.[]"`))
	if _, written := s.fields[entry]; written && isSysctl {
		return entry
	}
	return o.Field
}

// Hardening returns copies of the profiles that the cluster names, in the order of their names.
func (p *Project) Hardening() (profiles []*v1alpha1.HardeningProfile) {
	for _, name := range p.Cluster.Hardening {
		profiles = append(profiles, p.source.hardening[name].DeepCopy())
	}
	return profiles
}
