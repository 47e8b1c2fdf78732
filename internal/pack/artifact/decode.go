package artifact

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"lemnos.dev/lemnos/internal/pack/oci"
)

var (
	digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
	errNewer      = errors.New("it has a newer format than this program reads; upgrade Lemnos")
)

// fetch returns content that matches digest and has at most limit bytes.
type fetch func(digest string, limit int64) ([]byte, error)

func checkDigest(digest string) error {
	if !digestPattern.MatchString(digest) {
		return refuse(fmt.Errorf("the digest %.80q is not sha256: and 64 hexadecimal digits", digest))
	}
	return nil
}

// decode leaves the layer, which is the large part, until all else is in order.
func decode(digest string, manifests, blobs fetch) (Pack, error) {
	data, err := manifests(digest, MaxManifestSize)
	if err != nil {
		return Pack{}, failed("manifest", err)
	}
	manifest, err := decodeManifest(data)
	if err != nil {
		return Pack{}, refuse(err)
	}

	if data, err = fetchBlob(blobs, manifest.Config); err != nil {
		return Pack{}, failed("config", err)
	}
	c, err := decodeConfig(data)
	if err != nil {
		return Pack{}, refuse(err)
	}

	if data, err = fetchBlob(blobs, manifest.Layers[0]); err != nil {
		return Pack{}, failed("layer", err)
	}
	p := Pack{Name: c.Name, Version: c.Version, Namespace: c.Namespace}
	if p.Objects, err = decodeLayer(data); err == nil {
		err = p.check()
	}
	if err != nil {
		return Pack{}, refuse(err)
	}
	return p, nil
}

func fetchBlob(blobs fetch, blob v1.Descriptor) ([]byte, error) {
	data, err := blobs(blob.Digest.String(), blob.Size)
	if errors.Is(err, oci.ErrTooLarge) || err == nil && int64(len(data)) != blob.Size {
		return nil, fmt.Errorf("%w %s and size of %d bytes", oci.ErrAltered, blob.Digest, blob.Size)
	}
	return data, err
}

func failed(part string, err error) error {
	if errors.Is(err, oci.ErrAltered) || errors.Is(err, oci.ErrTooLarge) {
		return refuse(fmt.Errorf("the %s: %w", part, err))
	}
	return fmt.Errorf("read the %s: %w", part, err)
}

func decodeManifest(data []byte) (*v1.Manifest, error) {
	var m v1.Manifest
	if err := json.Unmarshal(data, &m); err != nil || m.SchemaVersion != 2 {
		return nil, errors.New("the manifest is not an OCI manifest")
	}
	switch mediaType := string(m.Config.MediaType); {
	case mediaType == ConfigMediaType:
	case strings.HasPrefix(mediaType, "application/vnd.lemnos.pack.config."):
		return nil, errNewer
	default:
		return nil, fmt.Errorf("it is not a Lemnos pack: its config has the media type %.100q", mediaType)
	}
	if len(m.Layers) != 1 || m.Layers[0].MediaType != LayerMediaType {
		return nil, fmt.Errorf("it must have exactly one layer, of the media type %s", LayerMediaType)
	}
	if err := checkBlob("config", m.Config, MaxConfigSize); err != nil {
		return nil, err
	}
	return &m, checkBlob("layer", m.Layers[0], MaxLayerSize)
}

func checkBlob(part string, blob v1.Descriptor, limit int64) error {
	switch {
	case blob.Size > limit:
		return fmt.Errorf("the %s has %d bytes, more than the limit of %d", part, blob.Size, limit)
	case blob.Size < 0 || !digestPattern.MatchString(blob.Digest.String()):
		return fmt.Errorf("the manifest gives the %s no size or no SHA-256 digest", part)
	}
	return nil
}

func decodeConfig(data []byte) (config, error) {
	// A newer format may give the other fields other types.
	var head struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &head); err != nil || head.Format < 1 {
		return config{}, errors.New("the config is not JSON with a format version")
	}
	if head.Format > format {
		return config{}, errNewer
	}
	var c config
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&c); err != nil {
		return config{}, fmt.Errorf("the config is malformed: %w", err)
	}
	return c, nil
}
