// Command apidoc writes the reference of the custom resources to a file. It runs in the project's root.
//
// All that it says comes from the definitions' schemas. The Go types only name the
// objects in those, so that one which many fields share is described once.
package main

import (
	"errors"
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	infrastructurev1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/hack/internal/crds"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: apidoc FILE")
		os.Exit(1)
	}
	if err := write(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func write(path string) error {
	scheme := runtime.NewScheme()
	all, err := crds.Read(os.DirFS("charts/lemnos"))
	if err := errors.Join(err, v1alpha1.AddToScheme(scheme), accessv1.AddToScheme(scheme), packsv1.AddToScheme(scheme), infrastructurev1.AddToScheme(scheme)); err != nil {
		return err
	}
	var r reference
	for _, crd := range all {
		for _, v := range crd.Spec.Versions {
			gvk := schema.GroupVersionKind{Group: crd.Spec.Group, Version: v.Name, Kind: crd.Spec.Names.Kind}
			t, ok := scheme.AllKnownTypes()[gvk]
			if !ok {
				return fmt.Errorf("no Go type is registered for %s", gvk)
			}
			r.addKind(&crd, v.Name, t, v.Schema.OpenAPIV3Schema)
		}
	}
	return os.WriteFile(path, []byte(r.markdown()), 0o644)
}
