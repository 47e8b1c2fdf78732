// Command gen reads the CustomResourceDefinitions on standard
// input, and writes the JSON Schema of the cluster file to the named file.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: gen FILE < CRD")
	}
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return fmt.Errorf("read the CRDs: %w", err)
	}
	crd, err := findKind(input, v1alpha1.TalosClusterKind)
	if err != nil {
		return err
	}
	profile, err := findKind(input, v1alpha1.HardeningProfileKind)
	if err != nil {
		return err
	}

	pool, err := findKind(input, v1alpha1.NodePoolKind)
	if err != nil {
		return err
	}

	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(clusterFile(crd, profile, pool)); err != nil {
		return fmt.Errorf("encode the schema: %w", err)
	}
	return os.WriteFile(args[0], compact(out.Bytes()), 0o644)
}

var (
	innermost = regexp.MustCompile(`\[\n[^\[{]*?\n *\]|\{\n.*\n *\}`)
	lineBreak = regexp.MustCompile(`\n *`)
)

// compact puts each list of scalars, and each object of one entry, on one line,
// since users keep the schema in their repositories.
func compact(text []byte) []byte {
	return innermost.ReplaceAllFunc(text, func(part []byte) []byte {
		return lineBreak.ReplaceAll(bytes.ReplaceAll(part, []byte(",\n"), []byte(", \n")), nil)
	})
}

func findKind(input []byte, kind string) (*openAPI, error) {
	for document := range bytes.SplitSeq(input, []byte("\n---\n")) {
		var crd struct {
			Spec struct {
				Names    struct{ Kind string }
				Versions []struct {
					Schema struct{ OpenAPIV3Schema *openAPI }
				}
			}
		}
		if err := yaml.Unmarshal(document, &crd); err != nil {
			return nil, fmt.Errorf("read a CRD: %w", err)
		}
		if crd.Spec.Names.Kind == kind && len(crd.Spec.Versions) == 1 {
			return crd.Spec.Versions[0].Schema.OpenAPIV3Schema, nil
		}
	}
	return nil, fmt.Errorf("the input has no CRD of %s with one version", kind)
}

func isKind(kind string) *node {
	return &node{Required: []string{"kind"}, Properties: map[string]*node{"kind": {Enum: []any{kind}}}}
}

func hasSpec(spec *node) *node { return &node{Properties: map[string]*node{"spec": spec}} }

// clusterFile adds what an API server checks without the CRD's help.
func clusterFile(crd, profile, pool *openAPI) *node {
	metadata := &node{Type: types{"object"}, Required: []string{"name"}, Properties: map[string]*node{}, AdditionalProperties: false}
	for field := range reflect.TypeFor[metav1.ObjectMeta]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		metadata.Properties[name] = &node{}
	}
	metadata.Properties["name"] = convert(&openAPI{Type: "string", Description: "Name identifies the cluster, the NodePool or the profile."}, true)

	// A file that was saved from an API server has a status, which means nothing there.
	delete(crd.Properties, "status")
	root := convert(crd, true)
	root.Properties["status"] = &node{}
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "Lemnos cluster file"
	root.Required = []string{"apiVersion", "kind", "metadata", "spec"}
	root.Properties["apiVersion"] = &node{Enum: []any{v1alpha1.APIVersion}}
	root.Properties["kind"] = &node{Enum: []any{v1alpha1.TalosClusterKind, v1alpha1.NodePoolKind, v1alpha1.HardeningProfileKind}}
	root.Properties["metadata"] = metadata

	// A profile's one rule would be read as "exactly one of", and it may have both.
	profile.Properties["spec"].Rules = nil
	root.If, root.Then = isKind(v1alpha1.HardeningProfileKind), hasSpec(convert(profile.Properties["spec"], true))
	root.Else = &node{If: isKind(v1alpha1.NodePoolKind), Then: hasSpec(convert(pool.Properties["spec"], true)), Else: hasSpec(root.Properties["spec"])}
	root.Properties["spec"] = &node{}
	root.Definitions = map[string]*node{
		templateName: {Type: types{"string"}, Pattern: `\{\{`},
	}
	hoist(root)
	return root
}
