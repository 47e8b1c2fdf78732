package adopt

import (
	"cmp"
	"errors"
	"slices"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// The solver knows nothing of how a setting is rendered. It proposes one, asks
// the renderer, and keeps it if less is then left for patches to do.

// samplesPerRole bounds the nodes on which a choice for the whole cluster is tried.
const samplesPerRole = 5

// fit is a node as the spec could describe it if there were no other.
type fit struct {
	v1alpha1.Node
	controlPlane bool
	edits        []*edit
}

// solve returns the cluster's own fields and a fit for each node, under the
// contract that leaves least to patch among those that serve every node.
func (s *solver) solve(spec v1alpha1.TalosClusterSpec) (v1alpha1.TalosClusterSpec, []*fit, diag.List) {
	main := s.nodes[0].main().ClusterConfig
	spec.ClusterEndpoint = s.nodes[0].Config.Endpoint()
	if main.ClusterName != s.name {
		spec.ClusterName = main.ClusterName
	}
	// Without its subnets, a node's address could seem to lie in the default ones.
	setSubnets(&spec, main)

	contracts, refusal := s.rankContracts(spec)
	for _, contract := range contracts {
		spec.ConfigContract = contract.MinorString()
		chosen := s.withClusterShorthand(spec)
		fits, problems := s.fitAll(&chosen)
		if problems == nil {
			return chosen, fits, nil
		} else if refusal == nil {
			refusal = problems
		}
	}
	return spec, nil, refusal
}

// rankContracts returns the contracts that the nodes could have, best first,
// or else why there is none.
func (s *solver) rankContracts(spec v1alpha1.TalosClusterSpec) ([]version.Version, diag.List) {
	oldest, _ := version.KnownTalos()
	newest := version.NewestContract()
	for _, n := range s.nodes {
		newest.Minor = max(min(newest.Minor, n.System.Talos.Minor), oldest.Minor)
	}
	// Several contracts have the same base. The installer that the config was
	// made with is the best guess at which of them it was.
	installed := machineconfig.ImageVersion(s.nodes[0].Config.Installer()).MinorOnly()

	var (
		contracts []version.Version
		refusal   diag.List
	)
	ranks := map[version.Version]int{}
	for contract := newest; contract.Minor >= oldest.Minor; contract.Minor-- {
		spec.ConfigContract = contract.MinorString()
		total, problems := s.sampleCost(&spec)
		if problems != nil {
			refusal = problems
			continue
		}
		if contracts, ranks[contract] = append(contracts, contract), 2*total.size; contract == installed {
			ranks[contract]--
		}
	}
	if len(contracts) == 0 {
		return nil, refusal
	}
	slices.SortStableFunc(contracts, func(a, b version.Version) int { return cmp.Compare(ranks[a], ranks[b]) })
	return contracts, nil
}

// sampleCost returns what a spec leaves to patch on some nodes of each role.
func (s *solver) sampleCost(spec *v1alpha1.TalosClusterSpec) (cost, diag.List) {
	var all []*edit
	workers := slices.IndexFunc(s.nodes, func(n *node) bool { return !n.ControlPlane })
	if workers < 0 {
		workers = len(s.nodes)
	}
	for _, role := range [][]*node{s.nodes[:workers], s.nodes[workers:]} {
		for i := 0; i < len(role); i += (len(role) + samplesPerRole - 1) / samplesPerRole {
			edits, err := s.remainder(spec, role[i], role[i].bare(), role[i].goal)
			if err != nil {
				return cost{}, role[i].refusal(err)
			}
			all = append(all, edits...)
		}
	}
	return costOf(all), nil
}

func (s *solver) withClusterShorthand(spec v1alpha1.TalosClusterSpec) v1alpha1.TalosClusterSpec {
	best, _ := s.sampleCost(&spec)
	for _, propose := range clusterShorthand(s.nodes[0].main().ClusterConfig) {
		proposed := spec
		propose(&proposed)
		if c, problems := s.sampleCost(&proposed); problems == nil && c.improves(best) {
			spec, best = proposed, c
		}
	}
	return spec
}

// fitAll fits every node, and gives the spec its VIP if the control planes share one.
func (s *solver) fitAll(spec *v1alpha1.TalosClusterSpec) (fits []*fit, problems diag.List) {
	if fits = s.fitWithVIP(spec); fits == nil {
		spec.ControlPlane.VIP = ""
	}
	for _, n := range s.nodes[len(fits):] {
		f, err := s.fit(spec, spec, n, n.bare(), n.goal)
		fits, problems = append(fits, f), append(problems, n.refusal(err)...)
	}
	return fits, problems
}

// bare returns the node without shorthand.
func (n *node) bare() v1alpha1.Node {
	bare := v1alpha1.Node{Name: n.name, Address: n.Address.String()}
	bare.TalosVersion, bare.Image = n.System.Talos.String(), n.image
	if n.System.Container() {
		bare.Runtime = v1alpha1.RuntimeContainer
	}
	if n.Config.Hostname() != n.name {
		bare.SetHostname = new(false)
	}
	return bare
}

// fit finds the settings and edits that take a node to a goal under a draft of
// the spec, and that under the final spec give its config.
func (s *solver) fit(draft, final *v1alpha1.TalosClusterSpec, n *node, bare v1alpha1.Node, goal tree) (*fit, error) {
	f, err := s.fitFrom(draft, final, n, bare, goal)
	if err != nil && bare.SetHostname == nil {
		// The hostname is in a form that the contract does not write.
		bare.SetHostname = new(false)
		return s.fitFrom(draft, final, n, bare, goal)
	}
	return f, err
}

func (s *solver) fitFrom(draft, final *v1alpha1.TalosClusterSpec, n *node, bare v1alpha1.Node, goal tree) (*fit, error) {
	edits, err := s.remainder(draft, n, bare, goal)
	if err != nil {
		return nil, err
	}
	plain := &fit{Node: bare, controlPlane: n.ControlPlane, edits: edits}
	best := *plain
	for _, propose := range n.shorthand() {
		proposed := best.Node
		propose(&proposed.MachineSettings)
		if edits, err := s.remainder(draft, n, proposed, goal); err == nil && costOf(edits).improves(costOf(best.edits)) {
			best.Node, best.edits = proposed, edits
		}
	}
	if s.verify(final, n, &best) == nil {
		return &best, nil
	}
	return plain, s.verify(final, n, plain)
}

// remainder returns the edits that settings leave between a node and a goal.
func (s *solver) remainder(spec *v1alpha1.TalosClusterSpec, n *node, settings v1alpha1.Node, goal tree) ([]*edit, error) {
	// Nothing renders without a disk, which in the end a patch may name.
	standIn := settings.Install == nil && !n.System.Container()
	if standIn {
		settings.Install = &v1alpha1.Install{Disk: "/dev/null"}
	}
	r, err := s.renderer(*spec, n, settings)
	if err != nil {
		return nil, err
	}
	config, err := r.Node(n.name, render.Versions{})
	if err != nil {
		return nil, err
	}
	rendered, err := parseTree(config.Bytes)
	if err != nil {
		return nil, err
	}
	if remove(rendered.main, installerPath); standIn {
		remove(rendered.main, "machine.install.disk")
	}

	// The renderer sets the older field if a patch deletes the document.
	return slices.DeleteFunc(difference(rendered, goal), func(e *edit) bool {
		return e.dotted() == "machine.network.hostname" && settings.SetHostname == nil
	}), nil
}

// verify returns why a fit does not give the node's config, or nil.
func (s *solver) verify(spec *v1alpha1.TalosClusterSpec, n *node, f *fit) error {
	patches, err := patchesOf(f.edits)
	if err != nil {
		return err
	}
	settings := f.Node
	for _, p := range patches {
		settings.Patches = append(settings.Patches, v1alpha1.Patch{Inline: p.text})
	}
	r, err := s.renderer(*spec, n, settings)
	if err == nil {
		var rendered *machineconfig.Config
		if rendered, err = n.renderWith(r); err == nil {
			return n.compare(rendered)
		}
	}
	// The renderer does not know that an inline patch may hold secrets.
	if list, ok := errors.AsType[diag.List](err); ok {
		var scrubber machineconfig.Scrubber
		scrubber.Learn(n.Config.Secrets()...)
		for i := range list {
			list[i].Message = scrubber.Scrub(list[i].Message)
		}
	}
	return err
}

// renderer returns one for a cluster of a node and, if that is a worker, a control plane.
func (s *solver) renderer(spec v1alpha1.TalosClusterSpec, n *node, settings v1alpha1.Node) (*render.Renderer, error) {
	spec.TalosVersion, spec.ControlPlane.Nodes = settings.TalosVersion, []v1alpha1.Node{settings}
	if !n.ControlPlane {
		spec.ControlPlane.Nodes = []v1alpha1.Node{{Name: s.nodes[0].name, Address: s.nodes[0].Address.String()}}
		spec.Workers = []v1alpha1.Pool{{Name: workerPool, Nodes: []v1alpha1.Node{settings}}}
	}
	tc := &v1alpha1.TalosCluster{Spec: spec}
	tc.Name = s.name
	c, problems := cluster.Resolve(tc, cluster.Inputs{})
	if err := problems.Err(); err != nil {
		return nil, err
	}
	return render.New(c, s.bundle)
}
