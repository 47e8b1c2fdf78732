// Package manifests renders and creates the objects that Talos bootstraps a
// cluster with.
//
// The workloads have the names, labels, images and scheduling of the real ones,
// and little else, since no container runs. Manifests given by URL are never
// fetched.
package manifests

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"slices"
	"text/template"

	"github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

//go:embed templates/*.yaml
var files embed.FS

var templates = template.Must(template.New("").
	Funcs(template.FuncMap{"flannelVersion": func() string { return constants.FlannelVersion }}).
	ParseFS(files, "templates/*.yaml"))

// Manifest is a named group of objects.
type Manifest struct {
	ID      string
	Objects []*unstructured.Unstructured
}

// Render returns a control plane's manifests in the order they are created. One
// that does not parse is left out and reported in the error.
func Render(cluster config.ClusterConfig) ([]Manifest, error) {
	ids := []string{"00-kubelet-bootstrapping-token", "01-csr-node-bootstrap", "01-csr-approver-role-binding", "01-csr-renewal-role-binding"}
	if cluster.Network().CNI().Name() == constants.FlannelCNI {
		ids = append(ids, "05-flannel")
	}
	if cluster.Proxy().Enabled() {
		ids = append(ids, "10-kube-proxy")
	}
	if cluster.CoreDNS().Enabled() {
		ids = append(ids, "11-core-dns", "11-core-dns-svc")
	}

	var (
		rendered []Manifest
		errs     []error
	)
	add := func(id string, text []byte, err error) {
		objects, parseErr := Parse(text)
		if err = cmp.Or(err, parseErr); err != nil {
			errs = append(errs, fmt.Errorf("manifest %s: %w", id, err))
			return
		}
		rendered = append(rendered, Manifest{ID: id, Objects: objects})
	}
	for _, id := range ids {
		var text bytes.Buffer
		err := templates.ExecuteTemplate(&text, id+".yaml", cluster)
		add(id, text.Bytes(), err)
	}
	for _, inline := range cluster.InlineManifests() {
		add("99-"+inline.Name(), []byte(inline.Contents()), nil)
	}
	return rendered, errors.Join(errs...)
}

// Parse returns the objects in a YAML stream.
func Parse(text []byte) (objects []*unstructured.Unstructured, err error) {
	decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(text))
	for {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw.Raw) == 0 || string(raw.Raw) == "{}" {
			continue
		}
		decoded, _, err := unstructured.UnstructuredJSONScheme.Decode(raw.Raw, nil, nil)
		if err != nil {
			return nil, err
		}
		switch decoded := decoded.(type) {
		case *unstructured.Unstructured:
			objects = append(objects, decoded)
		case *unstructured.UnstructuredList:
			for i := range decoded.Items {
				objects = append(objects, &decoded.Items[i])
			}
		}
	}
}

// Create makes the objects that are missing. Like Talos, it never updates one.
// It goes on past a failure, and is safe to repeat.
func Create(ctx context.Context, api backend.KubeClient, manifests []Manifest) error {
	var objects []*unstructured.Unstructured
	for _, manifest := range manifests {
		objects = append(objects, manifest.Objects...)
	}
	rank := func(o *unstructured.Unstructured) int {
		return -slices.Index([]string{"CustomResourceDefinition", "Namespace"}, o.GetKind())
	}
	slices.SortStableFunc(objects, func(a, b *unstructured.Unstructured) int { return rank(a) - rank(b) })

	var errs []error
	for _, object := range objects {
		ctx, cancel := context.WithTimeout(ctx, pace.KubeRequest)
		err := api.Create(ctx, object)
		cancel()
		// A Service that exists is refused for its address before its name.
		taken := object.GetKind() == "Service" && apierrors.IsInvalid(err)
		if err != nil && !apierrors.IsAlreadyExists(err) && !taken {
			errs = append(errs, fmt.Errorf("create %s %s: %w", object.GetKind(), object.GetName(), err))
		}
	}
	return errors.Join(errs...)
}
