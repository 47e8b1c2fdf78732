package load

import (
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

// Declared returns a copy of the TalosCluster as it was written, with the NodePools at the end of its workers.
func (p *Project) Declared() *v1alpha1.TalosCluster { return p.source.cluster.DeepCopy() }

// PatchFile returns what was read for the patch at a field, which names a file.
func (p *Project) PatchFile(field diag.Path) (content cluster.Content, encrypted bool) {
	f := p.source.patchFiles[field]
	return f.content, f.encrypted
}

// ValuesFrom returns what was read for one entry of valuesFrom.
func (p *Project) ValuesFrom(index int) map[string]cluster.Value { return p.source.values[index] }

// Locate gives problems the file and line of their fields.
func (p *Project) Locate(problems diag.List) diag.List { return p.source.locate(problems) }
