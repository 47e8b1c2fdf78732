package clusterapi

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/sandbox/clusterapi/providers"
)

// clusterctlLabel is what `clusterctl init` puts on a CRD. A move sees no kind without it.
const clusterctlLabel = "clusterctl.cluster.x-k8s.io"

// CRD is short for its type.
type CRD = apiextensionsv1.CustomResourceDefinition

// coreConfig finds the manifests in Cluster API's Go module.
var coreConfig = sync.OnceValues(func() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	if err != nil {
		return "", fmt.Errorf("find Cluster API's module with `go list`: %w", err)
	}
	return filepath.Join(strings.TrimSpace(string(out)), "core", "config"), nil
})

var coreCRDs = sync.OnceValues(func() ([]*CRD, error) {
	dir, err := coreConfig()
	if err != nil {
		return nil, err
	}
	dir = filepath.Join(dir, "crd", "bases")
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	crds := make([]*CRD, len(files))
	for i, file := range files {
		if crds[i], err = readCRD(filepath.Join(dir, file.Name())); err != nil {
			return nil, err
		}
	}
	return crds, nil
})

// talosCRDs have upstream's schemas if dir is not empty.
func talosCRDs(dir string) (crds []*CRD, err error) {
	for _, kind := range []schema.GroupVersionKind{providers.ConfigKind, providers.ConfigTemplateKind, providers.ControlPlaneKind} {
		crd := Schemaless(kind, "v1beta1")
		if dir != "" {
			upstream, err := readCRD(filepath.Join(dir, kind.Group+"_"+crd.Spec.Names.Plural+".yaml"))
			if err != nil {
				return nil, err
			}
			crd.Spec = upstream.Spec
		}
		crds = append(crds, crd)
	}
	return crds, nil
}

// readCRD keeps only the stored version, since nothing converts to the others.
func readCRD(path string) (*CRD, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	crd := &CRD{}
	if err := yaml.Unmarshal(text, crd); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
	return crd, nil
}

// Schemaless returns a provider's CRD that accepts any field, for a contract such as v1beta2.
func Schemaless(kind schema.GroupVersionKind, contract string) *CRD {
	plural := strings.ToLower(kind.Kind) + "s"
	return &CRD{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + kind.Group, Labels: map[string]string{"cluster.x-k8s.io/" + contract: kind.Version}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group, Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Plural: plural, Kind: kind.Kind},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name: kind.Version, Served: true, Storage: true,
				Subresources: &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}},
				Schema: &apiextensionsv1.CustomResourceValidation{
					OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
				},
			}},
		},
	}
}

// Install creates CRDs with the label that `clusterctl init` adds, and returns once they are served.
func (r *Running) Install(t testing.TB, crds ...*CRD) {
	t.Helper()
	if err := r.install(t.Context(), crds); err != nil {
		t.Fatal(err)
	}
}

func (r *Running) install(ctx context.Context, crds []*CRD) error {
	for _, crd := range crds {
		crd = crd.DeepCopy()
		metav1.SetMetaDataLabel(&crd.ObjectMeta, clusterctlLabel, "")
		if err := r.Client.Create(ctx, crd); err != nil {
			return fmt.Errorf("create the CRD %s: %w", crd.Name, err)
		}
	}
	for _, crd := range crds {
		list := &metav1.PartialObjectMetadataList{}
		kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[0].Name, Kind: crd.Spec.Names.Kind + "List"}
		list.SetGroupVersionKind(kind)
		if err := await(ctx, crd.Name, func() error { return r.Client.List(ctx, list, client.Limit(1)) }); err != nil {
			return err
		}
	}
	return nil
}
