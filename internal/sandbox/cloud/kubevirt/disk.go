package kubevirt

import (
	"context"
	"encoding/json"
	"regexp"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/node"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

var factoryImage = regexp.MustCompile(`^https?://.+/image/([0-9a-f]{64})/(v[^/]+)/([a-z]+)-(amd64|arm64)\.(raw|raw\.xz|raw\.gz|qcow2)$`)

// imageOf tells from a DataVolume's URL what it would import. Nothing is fetched.
func imageOf(template dataVolume) (image node.Guest, found bool) {
	var spec struct {
		Source struct {
			HTTP struct {
				URL string `json:"url"`
			} `json:"http"`
		} `json:"source"`
	}
	if json.Unmarshal(template.Spec, &spec) != nil {
		return image, false
	}
	parts := factoryImage.FindStringSubmatch(spec.Source.HTTP.URL)
	if parts == nil {
		return image, false
	}
	talos, err := release.Parse(parts[2])
	return node.Guest{Schematic: parts[1], Talos: talos, Platform: parts[3]}, err == nil
}

// provision makes the DataVolumes, and returns what is on the first.
func (m *machine) provision(ctx context.Context) (image node.Guest, imported bool) {
	m.show(ctx, vmStatus{PrintableStatus: "Provisioning"})
	for i, template := range m.vm.Spec.DataVolumeTemplates {
		m.own(ctx, volumeResource, "DataVolume", template.Metadata, map[string]any{"spec": template.Spec})
		phase := "Succeeded"
		if i == 0 {
			image, imported = imageOf(template)
			if imported = imported && !m.gate.Strikes(cloud.CreateFails); !imported {
				phase = "ImportInProgress" // CDI tries again for ever
			}
		}
		setStatus(ctx, m, volumeResource, template.Metadata.Name, map[string]string{"phase": phase}, "status")
	}
	if !imported {
		m.show(ctx, vmStatus{PrintableStatus: "DataVolumeError"})
	}
	return image, imported
}
