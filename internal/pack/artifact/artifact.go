// Package artifact is the format of a pack: an OCI manifest with a small JSON
// config and one uncompressed layer of plain YAML.
//
// The same pack always encodes to the same digest. Reading checks every byte
// against that digest before parsing it, and holds the limits below. It checks
// no signature: the caller decides which digest to trust.
package artifact

import (
	"encoding/json"
	"errors"
	"fmt"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/pack/oci"
)

// The media types of a pack's two blobs.
const (
	ConfigMediaType = "application/vnd.lemnos.pack.config.v1+json"
	LayerMediaType  = "application/vnd.lemnos.pack.objects.v1+yaml"
)

// Limits on a pack.
const (
	MaxManifestSize = 16 << 10
	MaxConfigSize   = 4 << 10
	MaxLayerSize    = 16 << 20
	MaxObjects      = 2000
	// MaxObjectSize bounds the YAML of one object. It is the API server's limit on a request.
	MaxObjectSize = 3 << 20
	// MaxDepth bounds how far lists and mappings nest. The schemas in CRDs go deepest.
	MaxDepth = 100
)

// format is raised for any change that an older reader would misread.
const format = 1

// ErrRefused is wrapped by every error that no retry can mend: the pack is
// altered, malformed, too large or too new.
var ErrRefused = errors.New("pack refused")

// Pack is the content of an artifact.
type Pack struct {
	Name, Version string
	// Namespace, if set, is for the namespaced objects that name none.
	Namespace string
	// Objects keep their order.
	Objects []*unstructured.Unstructured
}

type config struct {
	Format    int    `json:"format"`
	Name      string `json:"name"`
	Version   string `json:"version"`
	Namespace string `json:"namespace,omitempty"`
}

// Artifact is an encoded pack.
type Artifact struct {
	version                 string
	manifest, config, layer []byte
}

// Encode returns the artifact of p, with each List replaced by its items. It
// refuses whatever Read would.
func Encode(p Pack) (*Artifact, error) {
	var err error
	if p.Objects, err = flatten(p.Objects); err != nil {
		return nil, refuse(err)
	}
	if err := p.check(); err != nil {
		return nil, refuse(err)
	}
	a := &Artifact{version: p.Version}
	if a.layer, err = encodeLayer(p.Objects); err != nil {
		return nil, refuse(err)
	}
	if a.config, err = json.Marshal(config{Format: format, Name: p.Name, Version: p.Version, Namespace: p.Namespace}); err != nil {
		return nil, err
	}
	a.manifest, err = json.Marshal(v1.Manifest{
		SchemaVersion: 2,
		MediaType:     types.OCIManifestSchema1,
		Config:        describe(ConfigMediaType, a.config),
		Layers:        []v1.Descriptor{describe(LayerMediaType, a.layer)},
	})
	if err != nil {
		return nil, err
	}
	return a, nil
}

// Digest returns that of the OCI manifest, which pins everything else.
func (a *Artifact) Digest() string { return oci.Digest(a.manifest) }

// YAML returns the layer, which is what clusters receive. The caller must not change it.
func (a *Artifact) YAML() []byte { return a.layer }

func describe(mediaType types.MediaType, data []byte) v1.Descriptor {
	digest := v1.Hash{Algorithm: "sha256", Hex: oci.Digest(data)[len("sha256:"):]}
	return v1.Descriptor{MediaType: mediaType, Size: int64(len(data)), Digest: digest}
}

func refuse(err error) error { return fmt.Errorf("%w: %w", ErrRefused, err) }
