// Package crds reads the chart's custom resource definitions.
package crds

import (
	"fmt"
	"io/fs"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// Read returns those in a chart, in the order of their files.
func Read(chart fs.FS) (all []apiextensionsv1.CustomResourceDefinition, err error) {
	files, err := fs.ReadDir(chart, "crds")
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		var crd apiextensionsv1.CustomResourceDefinition
		text, err := fs.ReadFile(chart, "crds/"+f.Name())
		if err == nil {
			err = yaml.Unmarshal(text, &crd)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", f.Name(), err)
		}
		all = append(all, crd)
	}
	return all, nil
}
