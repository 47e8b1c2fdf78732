package helm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/pack/oci"
)

const (
	maxIndexSize    = 128 << 20
	maxManifestSize = 1 << 20
	maxArchiveSize  = 32 << 20

	archiveMediaType = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// ParseRepository reads the address of a chart repository or a registry. Its errors do not quote it.
func ParseRepository(repository string) (*url.URL, error) {
	address, err := url.Parse(repository)
	switch {
	case err != nil || address.Host == "" || !slices.Contains([]string{"https", "http", "oci"}, address.Scheme):
		return nil, errors.New("it must be an address that starts with https:// or oci://")
	case address.User != nil:
		return nil, errors.New("it must not hold a login")
	}
	return address, nil
}

// Fetch downloads exactly that version of a chart, and checks it against the
// digest that the repository gives. A registry gets the user's Docker login.
func Fetch(ctx context.Context, repository, name, version string) (Chart, error) {
	address, err := ParseRepository(repository)
	if err != nil {
		return Chart{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, oci.Timeout)
	defer cancel()

	fetch := fromIndex
	if address.Scheme == "oci" {
		fetch = fromRegistry
	}
	archive, err := fetch(ctx, address, name, version)
	if err != nil {
		return Chart{}, fmt.Errorf("fetch %s %s: %w", name, version, err)
	}
	return Chart{archive: archive}, nil
}

func fromRegistry(ctx context.Context, address *url.URL, name, version string) ([]byte, error) {
	repository, err := oci.ParseRepository(address.Host + strings.TrimSuffix(address.Path, "/") + "/" + name)
	if err != nil {
		return nil, err
	}
	reader, err := oci.NewReader(ctx, repository, authn.DefaultKeychain)
	if err != nil {
		return nil, err
	}
	// A tag cannot have a plus, so Helm pushes it as an underscore.
	data, err := reader.Manifest(ctx, strings.ReplaceAll(version, "+", "_"), maxManifestSize)
	if err != nil {
		return nil, err
	}
	var manifest v1.Manifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("read the manifest: %w", err)
	}
	for _, layer := range manifest.Layers {
		if layer.MediaType == archiveMediaType {
			return reader.Blob(ctx, layer.Digest.String(), maxArchiveSize)
		}
	}
	return nil, errors.New("the artifact with that tag is not a Helm chart")
}

type index struct {
	Entries map[string][]indexEntry `yaml:"entries"`
}

type indexEntry struct {
	Version string   `yaml:"version"`
	Digest  string   `yaml:"digest"`
	URLs    []string `yaml:"urls"`
}

func fromIndex(ctx context.Context, address *url.URL, name, version string) ([]byte, error) {
	client := &http.Client{Transport: oci.Transport(address.Host)}
	indexAddress := address.JoinPath("index.yaml")
	data, err := download(ctx, client, indexAddress, "", maxIndexSize)
	if err != nil {
		return nil, err
	}
	var charts index
	if err := yaml.Unmarshal(data, &charts); err != nil || charts.Entries == nil {
		return nil, fmt.Errorf("%s is not the index of a chart repository", indexAddress)
	}
	entry, err := charts.find(name, version)
	if err != nil {
		return nil, err
	}
	archiveAddress, err := indexAddress.Parse(entry.URLs[0])
	if err != nil {
		return nil, fmt.Errorf("the index gives a bad address: %w", err)
	}
	if archiveAddress.Scheme == "oci" {
		return nil, fmt.Errorf("the index points to %s; name that registry as the repository", archiveAddress.Redacted())
	}
	digest := entry.Digest
	if digest != "" {
		digest = "sha256:" + strings.TrimPrefix(digest, "sha256:")
	}
	return download(ctx, client, archiveAddress, digest, maxArchiveSize)
}

func (i index) find(name, version string) (indexEntry, error) {
	var offered []string
	for _, entry := range i.Entries[name] {
		if strings.TrimPrefix(entry.Version, "v") == strings.TrimPrefix(version, "v") && len(entry.URLs) > 0 {
			return entry, nil
		}
		offered = append(offered, entry.Version)
	}
	if len(offered) == 0 {
		return indexEntry{}, errors.New("the repository has no chart of that name")
	}
	return indexEntry{}, fmt.Errorf("the repository has no such version; those that it has include %s", strings.Join(offered[:min(5, len(offered))], ", "))
}

func download(ctx context.Context, client *http.Client, address *url.URL, digest string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	// Some servers call an archive gzip-encoded, and the client would then unpack it.
	if !strings.HasSuffix(address.Path, ".yaml") {
		request.Header.Set("Accept-Encoding", "identity")
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", address.Redacted(), response.Status)
	}
	data, err := oci.ReadAll(response.Body, digest, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address.Redacted(), err)
	}
	return data, nil
}
