package render

import (
	"slices"
	"strings"
	"sync"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/tmpl"
)

// templateData is all that a template can see. Its names are part of the file format.
type templateData struct {
	Values  map[string]string
	Cluster *clusterData
	Pool    struct{ Name string }
	Node    nodeData
}

type clusterData struct {
	Name, Endpoint, Host, VIP, TalosVersion, KubernetesVersion, DNSDomain string

	PodSubnets, ServiceSubnets []string
	ControlPlanes              []peerData
}

type peerData struct{ Name, Address string }

type nodeData struct {
	Name, Address, Role, MAC, TalosVersion, Installer, SchematicID string

	Labels map[string]string
}

func newClusterData(c *cluster.Cluster) *clusterData {
	data := &clusterData{
		Name: c.Name, TalosVersion: c.Talos.String(), KubernetesVersion: c.Kubernetes.String(), DNSDomain: c.DNSDomain,
		PodSubnets: texts(c.PodSubnets), ServiceSubnets: texts(c.ServiceSubnets),
	}
	if c.Endpoint != nil {
		data.Endpoint, data.Host = c.Endpoint.String(), c.Endpoint.Hostname()
	}
	if c.VIP.IsValid() {
		data.VIP = c.VIP.String()
	}
	for _, n := range c.ControlPlanes() {
		data.ControlPlanes = append(data.ControlPlanes, peerData{n.Name, n.Address.String()})
	}
	return data
}

func (r *Renderer) templateData(n *cluster.Node) templateData {
	data := templateData{Values: cluster.Texts(n.Values, false), Cluster: r.clusterData, Node: nodeData{
		Name: n.Name, Address: "192.0.2.1", Role: string(n.Role), MAC: n.MAC, TalosVersion: n.Talos.String(),
		Installer: installer(n), SchematicID: n.Image.SchematicID, Labels: n.Settings.Labels,
	}}
	// A sample has no address, and any will do for checking it.
	if n.Address.IsValid() {
		data.Node.Address = n.Address.String()
	}
	data.Pool.Name = n.Pool
	return data
}

// source is a patch as the spec has it.
type source struct {
	// fixed is the patch, unless it is a template that parses.
	fixed    *patch
	template *tmpl.Template

	// Many nodes get the same from a template, so the latest result is kept.
	mu     sync.Mutex
	output *tmpl.Output
	latest *patch
}

func newSource(p *cluster.Patch) *source {
	if !p.Template || p.Sealed {
		return &source{fixed: parsePatch(p)}
	}
	template, problems := tmpl.Parse(p.Text)
	if problems != nil {
		return &source{fixed: failed(p, problems)}
	}
	return &source{template: template}
}

func failed(source *cluster.Patch, problems diag.List) *patch {
	p := &patch{Patch: source}
	p.read(nil, problems)
	return p
}

// patchFor returns a patch as it is for one node.
func (r *Renderer) patchFor(n *cluster.Node, declared *cluster.Patch) *patch {
	s := r.sources[declared]
	if s.fixed != nil {
		return s.fixed
	}
	data := r.templateData(n)
	output, problems := s.template.Expand(data, cluster.Names(n.Values))
	if problems != nil && !tmpl.IsMissing(problems[0]) && cluster.UsesSealed(declared.Text, n.Values) {
		p := &patch{Patch: declared}
		p.leaveOut("the template cannot work with the stand-in for a secret value")
		return p
	} else if problems != nil {
		return failed(declared, problems)
	}

	s.mu.Lock()
	p, same := s.latest, s.output != nil && s.output.Equal(output)
	s.mu.Unlock()
	if same {
		return p
	}

	// What is printed also when the secret values are others does not depend on them.
	var public []string
	data.Values = cluster.Texts(n.Values, true)
	if masked, _ := s.template.Expand(data, nil); masked != nil {
		public = masked.Printed()
	}
	p = &patch{Patch: declared, standIns: slices.ContainsFunc(output.Printed(), hasStandIn)}
	roots, hidden, problems := output.Documents(func(printed string) bool { return !slices.Contains(public, printed) })
	p.hidden = hidden
	p.read(roots, problems)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.output, s.latest = output, p
	return p
}

func hasStandIn(text string) bool { return strings.Contains(text, cluster.StandInPrefix) }
