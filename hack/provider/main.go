// Command provider writes the Cluster API provider as a local repository for clusterctl.
// It runs in the project's root.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"
)

const (
	provider = "infrastructure-lemnos"
	source   = "config/provider"
	crds     = "charts/lemnos/crds"
)

func main() {
	out, image, tag := flag.String("out", "dist", "the directory to write into"), flag.String("image", "", "the repository of lemnosd"), flag.String("tag", "", "the release, as v1.2.3")
	flag.Parse()
	if err := writeProvider(filepath.Join(*out, provider, *tag), *image+":"+*tag); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func writeProvider(dir, image string) error {
	components, err := componentsOf(image)
	if err != nil {
		return err
	}
	err = errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, "infrastructure-components.yaml"), components, 0o644))
	for _, name := range []string{"metadata.yaml", "cluster-template.yaml"} {
		text, readErr := os.ReadFile(filepath.Join(source, name))
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	return err
}

// componentsOf gives each object the label by which clusterctl knows it.
func componentsOf(image string) ([]byte, error) {
	paths, _ := filepath.Glob(filepath.Join(crds, "infrastructure.cluster.x-k8s.io_*.yaml")) // The pattern is well formed.
	var out bytes.Buffer
	for _, path := range append(paths, filepath.Join(crds, "lemnos.dev_hosts.yaml"), filepath.Join(source, "provider.yaml")) {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		text = bytes.Replace(text, []byte("image: IMAGE"), fmt.Appendf(nil, "image: %q", image), 1)
		for document := range bytes.SplitSeq(text, []byte("\n---\n")) {
			var object unstructured.Unstructured
			if err := yaml.Unmarshal(document, &object); err != nil {
				return nil, fmt.Errorf("read %s: %w", path, err)
			}
			label(&object)
			if document, err = yaml.Marshal(&object); err != nil {
				return nil, err
			}
			fmt.Fprintf(&out, "---\n%s", document)
		}
	}
	return out.Bytes(), nil
}

func label(object metav1.Object) {
	object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{"cluster.x-k8s.io/provider": provider}))
}
