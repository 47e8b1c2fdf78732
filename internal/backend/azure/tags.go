package azure

import (
	"strings"

	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// machineLabel is on what is made for a machine, to find it once the machine is gone.
const machineLabel = "lemnos.dev/machine"

// tags are labels with an underscore for the slash, which a tag's name cannot have.
func (b *Backend) tags(spec backend.Spec) map[string]*string {
	labels := vmkit.Labels(b.owner, spec.Marks)
	labels[machineLabel] = spec.Name
	tags := map[string]*string{}
	for key, text := range labels {
		tags[strings.Replace(key, "/", "_", 1)] = &text
	}
	return tags
}

func labelsOf(tags map[string]*string) map[string]string {
	labels := map[string]string{}
	for key, text := range tags {
		labels[strings.Replace(strings.ToLower(key), "_", "/", 1)] = value(text)
	}
	return labels
}

func (b *Backend) owns(tags map[string]*string) bool { return vmkit.Owns(b.owner, labelsOf(tags)) }

func (b *Backend) ownsPart(tags map[string]*string, machine string) bool {
	return b.owns(tags) && labelsOf(tags)[machineLabel] == machine
}
