package packbuild

import (
	"cmp"

	"go.yaml.in/yaml/v4"

	packs "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
)

// DefaultFile is the usual name of a PackBuild file.
const DefaultFile = "packbuild.yaml"

const kind = "PackBuild"

// The fields are described in docs/pack-build.md.
type file struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
	Spec       spec     `json:"spec"`
}

type metadata struct {
	Name string `json:"name"`
}

type spec struct {
	Version         string         `json:"version"`
	Repository      string         `json:"repository"`
	PullSecretName  string         `json:"pullSecretName"`
	Namespace       string         `json:"namespace"`
	CreateNamespace *namespaceSpec `json:"createNamespace"`
	Hooks           hookPolicy     `json:"hooks"`
	AllowSecrets    []string       `json:"allowSecrets"`

	Helm      *helmSource `json:"helm"`
	Kustomize *folder     `json:"kustomize"`
	Manifests []string    `json:"manifests"`
}

type namespaceSpec struct {
	Labels map[string]string `json:"labels"`
}

type helmSource struct {
	Path        string    `json:"path"`
	Repository  string    `json:"repository"`
	Chart       string    `json:"chart"`
	Version     string    `json:"version"`
	ReleaseName string    `json:"releaseName"`
	KubeVersion string    `json:"kubeVersion"`
	APIVersions []string  `json:"apiVersions"`
	ValuesFiles []string  `json:"valuesFiles"`
	Values      yaml.Node `json:"values"`
}

type folder struct {
	Path string `json:"path"`
}

const (
	specField diag.Path = "spec"
	helmField diag.Path = "spec.helm"
)

// read returns a valid file with its defaults, or else its problems.
func read(path string) (*file, *load.Document, diag.List) {
	var f file
	document, problems := load.ReadDocument(path, packs.APIVersion, kind, &f)
	if document == nil {
		return nil, nil, problems
	}
	if problems.Add(document.Locate(f.check())...); problems.HasErrors() {
		return nil, nil, problems.Merged()
	}
	f.Spec.Namespace = cmp.Or(f.Spec.Namespace, "default")
	f.Spec.Hooks = cmp.Or(f.Spec.Hooks, refuseHooks)
	return &f, document, nil
}
