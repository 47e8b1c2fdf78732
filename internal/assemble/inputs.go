package assemble

import (
	"cmp"
	"fmt"
	"maps"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// Source reads what a spec refers to at some field. It keeps its own errors,
// and returns what it likes after one.
type Source interface {
	// Values returns one entry of a Secret, or with no key all of them.
	Values(field, name, key string) map[string]cluster.Value
	SecretPatch(field, name, key string) cluster.Content
	ConfigMapPatch(field, name, key string) cluster.Content
	Hardening(field, name string) v1alpha1.HardeningProfileSpec
	// Refuse is told of a reference that cannot be followed.
	Refuse(problem diag.Diagnostic)
}

// Content returns an entry of a Secret or a ConfigMap as a patch.
func Content(entry string) cluster.Content {
	return cluster.Content{Text: string(yamldoc.Normalize([]byte(entry)))}
}

// ReadInputs sets Inputs to what the spec and its layers refer to.
func (m *Model) ReadInputs(from Source) {
	spec, in := &m.Object.Spec, cluster.Inputs{Values: map[string]cluster.Value{}, Patches: map[diag.Path]cluster.Content{}, Overlays: m.overlays}
	for i, values := range spec.ValuesFrom {
		if field := fmt.Sprintf("spec.valuesFrom[%d]", i); values.SecretRef == nil {
			from.Refuse(diag.Errorf(diag.Path(field), "the operator reads no file").WithFix("Set secretRef."))
		} else {
			maps.Copy(in.Values, from.Values(field, values.SecretRef.Name, values.Key))
		}
	}
	readPatch := func(field string, p *v1alpha1.Patch) {
		switch {
		case p.SecretRef != nil:
			in.Patches[diag.Path(field)] = from.SecretPatch(field, p.SecretRef.Name, cmp.Or(p.SecretRef.Key, v1alpha1.PatchKey))
		case p.ConfigMapRef != nil:
			in.Patches[diag.Path(field)] = from.ConfigMapPatch(field, p.ConfigMapRef.Name, cmp.Or(p.ConfigMapRef.Key, v1alpha1.PatchKey))
		}
	}
	readHardening := func(field string, names []string) {
		for _, name := range names {
			if in.Hardening == nil {
				in.Hardening = map[string]v1alpha1.HardeningProfileSpec{}
			}
			in.Hardening[name] = from.Hardening(field, name)
		}
	}
	spec.EachPatch(readPatch)
	readHardening("spec.hardeningProfiles", spec.HardeningProfileNames())
	for _, o := range m.overlays {
		for i := range o.Patches {
			readPatch(string(o.Field.Child("patches").Index(i)), &o.Patches[i])
		}
		readHardening(string(o.Field.Child("hardeningProfile")), o.Hardening)
	}
	m.Inputs = in
}
