package bootstrap

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/keyfile"
	"lemnos.dev/lemnos/internal/diag"
)

// resolver replaces each file that a spec names.
type resolver struct {
	*Output

	problems diag.List
}

// SeedName is the name of the Secret with a cluster's secrets, unless its spec names one.
func SeedName(cluster string) string { return cluster + "-secrets" }

func (r *resolver) clusterSecrets() {
	const field diag.Path = "spec.secrets.secretRef"
	spec, name := &r.Cluster.Spec, r.Cluster.Name
	ref := cmp.Or(spec.Secrets, &v1alpha1.SecretsSource{}).SecretRef
	if r.project.Generated {
		if ref != nil {
			r.problems.Add(diag.Errorf(field, "secrets cannot both be generated and come from a Secret").WithFix("Remove this field, or generate."))
		}
		if spec.Mode == v1alpha1.ModeImport {
			r.problems.Add(diag.Errorf("spec.secrets.generate", "a cluster that is imported has its secrets already").
				WithFix("Put them beside the cluster file, or name them with --secrets."))
		}
		return
	}

	ref = cmp.Or(ref, &v1alpha1.KeyRef{Name: SeedName(name)})
	if len(validation.IsDNS1123Subdomain(ref.Name)) > 0 {
		r.problems.Add(diag.Errorf(field.Child("name"), "%q is not the name of a Secret", ref.Name).WithFix("Use lower-case letters, digits, dots and hyphens."))
	}
	if slices.Contains([]string{v1alpha1.SecretsName(name), v1alpha1.KubeconfigName(name), v1alpha1.TalosconfigName(name)}, ref.Name) {
		r.problems.Add(diag.Errorf(field.Child("name"), "the operator writes the Secret %s itself", ref.Name).WithFix("Choose another name, such as %s.", SeedName(name)))
	}
	var text []byte
	if r.project.Secrets != nil {
		var err error
		if text, err = r.project.Secrets.Marshal(); err != nil {
			r.problems.Add(diag.Errorf(field, "%v", err))
		}
	}
	spec.Secrets = &v1alpha1.SecretsSource{SecretRef: ref}
	r.addSecret(field, ref.Name, map[string][]byte{cmp.Or(ref.Key, v1alpha1.SecretsKey): text})
}

func (r *resolver) values() {
	for i := range r.Cluster.Spec.ValuesFrom {
		from, data := &r.Cluster.Spec.ValuesFrom[i], map[string][]byte{}
		for name, value := range r.project.ValuesFrom(i) {
			data[name] = []byte(value.Text)
		}
		from.File, from.SecretRef = "", &v1alpha1.Ref{Name: r.nameFor("values", from.File, from.Key)}
		r.addSecret(diag.Path("spec.valuesFrom").Index(i), from.SecretRef.Name, data)
	}
}

func (r *resolver) patches() {
	r.Cluster.Spec.EachPatch(func(field string, p *v1alpha1.Patch) {
		if p.File == "" {
			return
		}
		if content, encrypted := r.project.PatchFile(diag.Path(field)); encrypted {
			p.SecretRef = &v1alpha1.KeyRef{Name: r.nameFor("patch", p.File, "")}
			r.addSecret(diag.Path(field), p.SecretRef.Name, map[string][]byte{v1alpha1.PatchKey: []byte(content.Text)})
		} else {
			// The API server takes empty text for a patch without a source.
			p.Inline = cmp.Or(content.Text, "# empty\n")
		}
		p.File = ""
	})
}

// addSecret adds a Secret once, however many fields name its file.
func (r *resolver) addSecret(field diag.Path, name string, data map[string][]byte) {
	if slices.ContainsFunc(r.Secrets, func(m *keyfile.Manifest) bool { return m.Name == name }) {
		return
	}
	size := 0
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if size += len(data[key]); len(validation.IsConfigMapKey(key)) > 0 {
			r.problems.Add(diag.Errorf(field, "%q cannot name an entry of a Secret", key).WithFix("Use only letters, digits, dots, hyphens and underscores."))
		}
	}
	if size > corev1.MaxSecretSize {
		r.problems.Add(diag.Errorf(field, "more than the 1 MiB that a Secret holds").WithFix("Split the file."))
	}
	r.Secrets = append(r.Secrets, keyfile.NewManifest(r.Cluster.Namespace, name, data))
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// nameFor names the Secret of a file. It goes by the path and not by the place
// in the spec, so that an edit elsewhere renames nothing.
func (r *resolver) nameFor(use, file, key string) string {
	const longest = 40
	file = path.Clean(file)
	stem, _, _ := strings.Cut(strings.ToLower(path.Base(file)), ".")
	if stem == use {
		stem = ""
	}
	words := notInName.ReplaceAllString(use+"-"+stem[:min(len(stem), longest)]+"-", "-")
	sum := sha256.Sum256([]byte(file + "\x00" + key))
	return fmt.Sprintf("%s-%s%x", r.Cluster.Name, words, sum[:4])
}
