package packbuild

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/internal/compiler/helm"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/pack/oci"
	"lemnos.dev/lemnos/internal/yamldoc"
)

var exactVersion = regexp.MustCompile(`^v?\d+(\.\d+){0,2}([-+][-+.0-9A-Za-z]+)?$`)

type checker struct{ diag.List }

// optional reports what valid finds wrong with a value that is set.
func (c *checker) optional(field diag.Path, value string, valid func(string) error) {
	if value == "" {
		return
	}
	if err := valid(value); err != nil {
		c.Add(diag.Errorf(field, "%v", err))
	}
}

func (c *checker) required(field diag.Path, value, fix string, valid func(string) error) {
	if value == "" {
		c.Add(diag.Errorf(field, "required").WithFix("%s", fix))
	}
	c.optional(field, value, valid)
}

func (f *file) check() diag.List {
	var c checker
	s := &f.Spec
	c.required("metadata.name", f.Metadata.Name, "Name the pack, such as cilium.", artifact.CheckName)
	c.required("spec.version", s.Version, "Give the pack a version, such as 1.0.0.", artifact.CheckVersion)
	c.required("spec.repository", s.Repository, "Say where the pack is kept, such as registry.example.com/packs/cilium.", func(repository string) error {
		_, err := oci.ParseRepository(repository)
		return err
	})
	c.optional("spec.pullSecretName", s.PullSecretName, kubernetesRule(validation.IsDNS1123Subdomain))
	c.optional("spec.namespace", s.Namespace, artifact.CheckNamespace)
	if !slices.Contains([]hookPolicy{"", refuseHooks, dropHooks, keepHooks}, s.Hooks) {
		c.Add(diag.Errorf("spec.hooks", "unknown value %q", s.Hooks).WithFix("Write %s, %s or %s.", refuseHooks, dropHooks, keepHooks))
	}
	if s.CreateNamespace != nil {
		c.createNamespace(s)
	}
	c.source(s)
	return c.List
}

func (c *checker) createNamespace(s *spec) {
	const field diag.Path = "spec.createNamespace"
	if s.Namespace == "" {
		c.Add(diag.Errorf(field, "there is no namespace to create").WithFix("Set spec.namespace."))
	}
	for _, key := range slices.Sorted(maps.Keys(s.CreateNamespace.Labels)) {
		label := field.Child("labels").Key(key)
		c.required(label, key, "Give the label a name.", kubernetesRule(validation.IsQualifiedName))
		c.optional(label, s.CreateNamespace.Labels[key], kubernetesRule(validation.IsValidLabelValue))
	}
}

func (c *checker) source(s *spec) {
	var sources []string
	if s.Helm != nil {
		sources = append(sources, "helm")
		c.helm(s.Helm)
	}
	if s.Kustomize != nil {
		sources = append(sources, "kustomize")
		if s.Kustomize.Path == "" {
			c.Add(diag.Errorf("spec.kustomize.path", "required").WithFix("Name the folder with the kustomization.yaml."))
		}
	}
	if len(s.Manifests) > 0 {
		sources = append(sources, "manifests")
	}
	switch len(sources) {
	case 0:
		c.Add(diag.Errorf(specField, "there is no source").WithFix("Set helm, kustomize or manifests."))
	case 1:
	default:
		c.Add(diag.Errorf(specField.Child(sources[1]), "a second source, beside %s", sources[0]).WithFix("Keep one, and make another pack of the other."))
	}
}

func (c *checker) helm(h *helmSource) {
	switch {
	case h.Path == "" && h.Repository == "":
		c.Add(diag.Errorf(helmField, "there is no chart").WithFix("Set path, or else repository, chart and version."))
	case h.Path == "":
		c.remoteChart(h)
	case h.Repository+h.Chart+h.Version != "":
		c.Add(diag.Errorf(helmField.Child("path"), "a chart on disk takes no repository, chart or version").WithFix("Keep either path, or those three."))
	}
	c.optional(helmField.Child("releaseName"), h.ReleaseName, helm.CheckReleaseName)
	// Helm's default follows its own release, and would change the digest with it.
	c.required(helmField.Child("kubeVersion"), h.KubeVersion, "Give the version of Kubernetes to render for, such as v1.34.3.", helm.CheckKubeVersion)
	if h.hasValues() && h.Values.Kind != yaml.MappingNode {
		c.Add(diag.Errorf(helmField.Child("values"), "expected a mapping").WithFix("Write the values in place, as in a values file, or name files in valuesFiles."))
	}
}

func (h *helmSource) hasValues() bool { return h.Values.Kind != 0 && !yamldoc.IsNull(&h.Values) }

func (c *checker) remoteChart(h *helmSource) {
	if _, err := helm.ParseRepository(h.Repository); err != nil {
		c.Add(diag.Errorf(helmField.Child("repository"), "%v", err))
	}
	if h.Chart == "" {
		c.Add(diag.Errorf(helmField.Child("chart"), "required").WithFix("Name the chart. The repository is the address without that name."))
	}
	c.required(helmField.Child("version"), h.Version, "Give the chart's exact version.", func(version string) error {
		if !exactVersion.MatchString(version) {
			return errors.New("it must be one exact version, such as 1.18.0, so that the build can be repeated")
		}
		return nil
	})
}

func kubernetesRule(rule func(string) []string) func(string) error {
	return func(value string) error {
		if problems := rule(value); len(problems) > 0 {
			return errors.New(strings.Join(problems, "; "))
		}
		return nil
	}
}
