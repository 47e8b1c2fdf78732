package adopt

import (
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/version"
	"lemnos.dev/lemnos/internal/yamldoc"
)

// File is a machine config as talosctl generates it, or as
// `talosctl get machineconfig -o yaml` prints it.
type File struct {
	Path string
	Data []byte
}

// Placement says where the machines of a file are.
type Placement struct {
	// Name is the file's path, its name with or without extension, or the hostname in it.
	Name      string
	Addresses []netip.Addr
}

// ReadFiles returns the configs in some files, as nodes that may yet lack an
// address and a Talos version. An error is a diag.List.
func ReadFiles(files []File) ([]Node, error) {
	var (
		nodes    []Node
		problems diag.List
	)
	for _, f := range files {
		roots, found := yamldoc.Parse(f.Data)
		for _, d := range found {
			problems.Add(d.At(f.Path, d.TextLine))
		}
		if found != nil {
			continue
		}
		read, found := readFile(f, roots)
		nodes, problems = append(nodes, read...), append(problems, found...)
	}
	return nodes, problems.Err()
}

func readFile(f File, roots []*yaml.Node) (nodes []Node, problems diag.List) {
	notConfig := Node{File: f.Path}.errorf("Name files such as controlplane.yaml and worker.yaml, and no patch, talosconfig or secrets file.",
		"not a whole machine config: it has no machine.type")
	texts, err := unwrap(f.Data, roots)
	if err != nil {
		return nil, notConfig
	}
	for _, text := range texts {
		config, err := machineconfig.Parse(text.data)
		if err != nil {
			return nil, Node{File: f.Path}.errorf("Correct the file.", "%v", err)
		}
		role := config.Type()
		if role == "" {
			return nil, notConfig
		}
		if last := len(nodes) - 1; text.saved && last >= 0 && nodes[last].Address == text.address {
			nodes[last].Saved = config
		} else if !text.saved {
			m := &facts.Machine{Address: text.address, Config: config, Hostname: config.Hostname(), ControlPlane: role == "controlplane" || config.IsInit()}
			nodes = append(nodes, Node{Machine: m, File: f.Path})
		}
	}
	if len(nodes) == 0 {
		return nil, notConfig
	}
	return nodes, nil
}

// configText is one config in a file.
type configText struct {
	data    []byte
	address netip.Addr
	// saved is set for the config of the next boot, which follows the one in effect.
	saved bool
}

// unwrap takes configs out of the resources that talosctl prints.
func unwrap(data []byte, roots []*yaml.Node) ([]configText, error) {
	var active, saved []configText
	for _, root := range roots {
		kind, spec := at(root, "metadata", "type"), at(root, "spec")
		if kind == nil || spec == nil || !strings.HasPrefix(kind.Value, "MachineConfigs.") {
			return []configText{{data: yamldoc.Normalize(data)}}, nil
		}
		text := configText{data: []byte(spec.Value), saved: yamldoc.Text(at(root, "metadata"), "id") == "persistent"}
		text.address, _ = netip.ParseAddr(yamldoc.Text(root, "node")) // It may be a name, or empty.
		if spec.Kind != yaml.ScalarNode {
			var err error
			if text.data, err = marshal(spec); err != nil {
				return nil, err
			}
		}
		if text.saved {
			saved = append(saved, text)
		} else {
			active = append(active, text)
		}
	}

	var texts []configText
	for _, text := range active {
		texts = append(texts, text)
		if i := slices.IndexFunc(saved, func(other configText) bool { return other.address == text.address }); i >= 0 {
			texts = append(texts, saved[i])
		}
	}
	return texts, nil
}

// Place gives the configs from files their addresses, and the Talos version,
// unless that is zero. An error is a diag.List, which holds the warnings too.
func Place(configs []Node, placements []Placement, talos version.Version) (nodes []Node, warnings diag.List, err error) {
	var problems diag.List
	addresses := make([][]netip.Addr, len(configs))
	for _, p := range placements {
		var matches []int
		for i, n := range configs {
			name := filepath.Base(n.File)
			stem := strings.TrimSuffix(name, filepath.Ext(name))
			if slices.Contains([]string{n.File, name, stem, strings.TrimSuffix(stem, ".sops"), n.Hostname}, p.Name) {
				matches = append(matches, i)
			}
		}
		if len(matches) != 1 {
			problems.Add(diag.Errorf("--node", "%q names %d of the configs", p.Name, len(matches)).WithFix("Write the path of one file, or the hostname in it."))
			continue
		}
		addresses[matches[0]] = append(addresses[matches[0]], p.Addresses...)
	}

	for i, n := range configs {
		m := *n.Machine
		n.Machine = &m
		problems.Add(n.guessSystem(talos)...)
		found, doubts := n.addresses(addresses[i])
		problems.Add(doubts...)
		for _, address := range found {
			own := m
			own.Address = address
			nodes = append(nodes, Node{Machine: &own, File: n.File})
		}
	}
	for i, n := range nodes {
		if j := slices.IndexFunc(nodes[:i], func(other Node) bool { return other.Address == n.Address }); j >= 0 {
			problems.Add(n.errorf("Give each node an address of its own with --node.", "%s is also the address of a node from %s", n.Address, nodes[j].File)...)
		}
	}
	if problems.HasErrors() {
		return nil, nil, problems.Merged()
	}
	return nodes, problems.Merged(), nil
}

// addresses returns where the machines of a config are.
func (n Node) addresses(given []netip.Addr) ([]netip.Addr, diag.List) {
	static, flag := n.Config.StaticAddresses(), "--node "+filepath.Base(n.File)+"=ADDRESS"
	switch {
	case len(given) > 1 && (len(static) > 0 || n.Hostname != ""):
		return nil, n.errorf("Give the file one address.", "the config has a hostname or static address, so it cannot serve %d nodes", len(given))
	case len(given) > 0:
		return given, nil
	case n.Address.IsValid() && !slices.Contains(n.Config.VIPs(), n.Address):
		return []netip.Addr{n.Address}, nil
	case len(static) == 0:
		return nil, n.errorf("Pass "+flag+". For a file that several nodes share, list their addresses with commas.", "the config has no static address")
	case slices.ContainsFunc(static[1:], func(a netip.Addr) bool { return a.Is4() == static[0].Is4() }):
		return static[:1], n.warnf("If that is wrong, change the node's address in the cluster file.", "the config has several static addresses, and the first, %s, is taken for the node's", static[0])
	}
	return static[:1], nil
}

// guessSystem fills in what a config suggests of the machine that it is for.
func (n Node) guessSystem(talos version.Version) (problems diag.List) {
	if n.System.Talos = talos; talos.IsZero() {
		n.System.Talos = machineconfig.ImageVersion(n.Config.Installer())
	}
	if n.System.Talos.IsZero() {
		problems.Add(n.errorf("Pass the version that the nodes run with --talos.", "the config names no installer with a Talos version")...)
	}
	if n.Config.InstallTarget() == "" && n.Config.Installer() == "" {
		n.System.Platform = "container"
		problems.Add(n.warnf("If it is a machine, import from the running cluster instead.", "the config installs nothing, so its node is taken for a container")...)
	}
	return problems
}
