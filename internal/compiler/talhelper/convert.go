package talhelper

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.yaml.in/yaml/v4"
	jsonyaml "sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// converter lists what one node needs in the cluster file.
type converter struct {
	*attempt

	node *node
	// patches are in the order in which talhelper applies them.
	settings, patches []*item
	// short holds the groups of documents that shorthand stands in for.
	short   map[string]bool
	vipLink string
	// values are the particulars that shared patches take from the node.
	values map[string]string
}

func (a *attempt) convert(n *node) *converter {
	c := &converter{attempt: a, node: n, short: map[string]bool{}}
	c.clusterFields()
	c.hostname()
	c.install()
	c.imageSettings()
	c.metadata("nodeLabels", labelsForm, func(s *v1alpha1.MachineSettings) *map[string]string { return &s.Labels })
	c.metadata("nodeAnnotations", annotationsForm, func(s *v1alpha1.MachineSettings) *map[string]string { return &s.Annotations })
	c.metadata("nodeTaints", taintsForm, func(s *v1alpha1.MachineSettings) *map[string]string { return &s.Taints })
	c.certSANs()
	c.nameservers()
	c.network()
	c.fieldPatch("kernel-modules", "machine.kernel.modules", n.get("kernelModules"))
	c.fieldPatch("disks", "machine.disks", n.get("machineDisks"))
	c.embedded("files", "machine.files", n.get("machineFiles"))
	for _, group := range n.documents {
		if !c.short[group.name] {
			c.generatedPatch(group.name, group.from, group.docs...)
		}
	}
	for _, p := range slices.Concat(n.patches, a.patches, n.manifests) {
		c.userPatch(p)
	}
	return c
}

func (c *converter) uses(f form) bool {
	if c.plain[choice{f, c.node}] || c.plain[choice{form: f}] {
		return false
	}
	c.inUse[f] = true
	return true
}

// setting adds shorthand that came from a field of the project.
func (c *converter) setting(f form, field diag.Path, from *yaml.Node, set func(*v1alpha1.MachineSettings)) *item {
	var alone v1alpha1.MachineSettings
	set(&alone)
	content, _ := json.Marshal(alone) // The API's types always marshal.
	it := &item{
		key: string(field) + string(content), at: c.at(cmp.Or(from, c.node.tree)), origin: c.origin(from),
		form: f, lines: 1 + strings.Count(string(content), ","), field: field, set: set,
	}
	c.settings = append(c.settings, it)
	return it
}

// clusterFields adds patches for the settings of the whole cluster that its
// shorthand does not cover.
func (c *converter) clusterFields() {
	if cni := get(c.root, "cniConfig"); cni != nil && (value(get(cni, "name")) != constants.NoneCNI || len(cni.Content) > 2) {
		c.fieldPatch("cni", "cluster.network.cni", cni)
	}
	if names := get(c.root, "additionalApiServerCertSans"); c.plain[choice{form: apiServerSANsForm}] && c.node.ControlPlane && isSet(names) {
		c.generatedPatch("api-server-sans", names, nest("cluster.apiServer.certSANs", names)).origin = roleScope
	}
	if c.plain[choice{form: endpointForm}] {
		c.fieldPatch("endpoint", "cluster.controlPlane.endpoint", get(c.root, "endpoint"))
	}
	if c.plain[choice{form: subnetsForm}] {
		c.fieldPatch("subnets", "cluster.network.podSubnets", get(c.root, "clusterPodNets"))
		c.fieldPatch("subnets", "cluster.network.serviceSubnets", get(c.root, "clusterSvcNets"))
	}
	c.embedded("inline-manifests", "cluster.inlineManifests", get(c.root, "inlineManifests"))
}

func (c *converter) hostname() {
	n := c.node
	if !n.IgnoreHostname && c.uses(hostnameForm) && n.Hostname == nodeName(n.Hostname) {
		c.short[hostnameGroup] = true
		return
	}
	c.setting("", "setHostname", nil, func(s *v1alpha1.MachineSettings) { s.SetHostname = new(false) })
	if !n.IgnoreHostname && !c.contract.MultidocNetworkConfigSupported() {
		c.fieldPatch("hostname", "machine.network.hostname", n.get("hostname"))
	}
}

func (c *converter) install() {
	disk, selector := ifSet(c.node.get("installDisk")), c.node.get("installDiskSelector")
	var install v1alpha1.Install
	switch {
	case !c.uses(installForm):
	case selector == nil:
		install.Disk, disk = c.marked(disk), nil
	case jsonyaml.UnmarshalStrict([]byte(encode(c.markedTree(selector))), &install.DiskSelector) == nil:
		selector = nil
	default:
		install.DiskSelector = nil
	}
	if install != (v1alpha1.Install{}) {
		from := cmp.Or(c.node.get("installDiskSelector"), c.node.get("installDisk"))
		c.setting(installForm, "install", from, func(s *v1alpha1.MachineSettings) { s.Install = &install }).whole = true
	}
	if rest := mapping(entry{"disk", disk}, entry{"diskSelector", selector}); rest != nil {
		c.generatedPatch("install", cmp.Or(selector, disk), nest("machine.install", rest))
	}
	c.fieldPatch("kernel-arguments", "machine.install.extraKernelArgs", c.installArguments(c.node))
}

func (c *converter) imageSettings() {
	image := c.image(c.node)
	add := func(present bool, field diag.Path, from *yaml.Node, set func(*v1alpha1.Image)) *item {
		if !present {
			return &item{}
		}
		return c.setting("", field, from, func(s *v1alpha1.MachineSettings) {
			s.Image = cmp.Or(s.Image, &v1alpha1.Image{})
			set(s.Image)
		})
	}
	spec, from := c.node.get("machineSpec"), cmp.Or(ifSet(c.node.get("talosImageURL")), c.node.get("schematic"))
	add(image.SecureBoot != nil, "image.secureBoot", spec, func(i *v1alpha1.Image) { i.SecureBoot = image.SecureBoot })
	add(image.Platform != "", "image.platform", spec, func(i *v1alpha1.Image) { i.Platform = image.Platform })
	add(image.Arch != "" && (image.Arch != "amd64" || image.Overlay != nil), "image.arch", spec, func(i *v1alpha1.Image) { i.Arch = image.Arch })
	add(image.Factory != "", "image.factory", cmp.Or(get(c.root, "imageFactory"), from), func(i *v1alpha1.Image) { i.Factory = image.Factory })

	present := image.Installer+image.SchematicID != "" || image.Schematic != nil || image.Overlay != nil || len(image.Extensions)+len(image.KernelArgs) > 0
	it := add(present, "image", from, func(i *v1alpha1.Image) {
		i.Installer, i.SchematicID, i.Schematic = image.Installer, image.SchematicID, image.Schematic
		i.Extensions, i.KernelArgs, i.Overlay = image.Extensions, image.KernelArgs, image.Overlay
	})
	// Nodes with one image are one kind of machine, which is worth a profile.
	it.lines += 3
	if image.Overlay != nil {
		it.hint = image.Overlay.Name
	} else if len(image.Extensions) > 0 {
		it.hint = path.Base(image.Extensions[0])
	}
}

// metadata converts labels, annotations or taints.
func (c *converter) metadata(name string, kind form, in func(*v1alpha1.MachineSettings) *map[string]string) {
	all, field := c.node.get(name), diag.Path(kind)
	if name == "nodeLabels" && all != nil {
		c.dropBaseLabel(all)
	}
	rest := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(items(all), 2) {
		key, from := c.reveal(c.marked(pair[0])), pair[1]
		switch marked := c.marked(from); {
		case isTemplate(from.Value) && name != "nodeTaints":
			rest.Content = append(rest.Content, pair[0], c.templateValue(from))
		case marker.MatchString(key) || !c.uses(kind):
			rest.Content = append(rest.Content, pair...)
		default:
			c.setting(kind, field.Key(key), from, func(s *v1alpha1.MachineSettings) {
				if *in(s) == nil {
					*in(s) = map[string]string{}
				}
				(*in(s))[key] = marked
			})
		}
	}
	if len(rest.Content) > 0 {
		c.generatedPatch(string(field), all, nest("machine."+name, rest))
	}
}

// dropBaseLabel removes the label that Talos gives control planes, since
// talhelper's labels replace those of the base and Lemnos's add to them.
func (c *converter) dropBaseLabel(labels *yaml.Node) {
	const label = constants.LabelExcludeFromExternalLB
	if _, kept := c.node.Settings.Labels[label]; !kept && c.node.ControlPlane && c.contract.AddExcludeFromExternalLoadBalancer() {
		c.generatedPatch("load-balancer-label", labels, nest("machine.nodeLabels", mapping(entry{label, nest("$patch", text("delete"))})))
	}
}

func (c *converter) certSANs() {
	names := c.machineSANs(c.node)
	if len(names) == 0 {
		return
	}
	if from := names[len(names)-1]; c.uses(sansForm) {
		c.setting(sansForm, "certSANs", from, func(s *v1alpha1.MachineSettings) { s.CertSANs = c.texts(names) }).whole = true
	} else {
		c.generatedPatch("cert-sans", from, nest("machine.certSANs", list(names...)))
	}
}

func (c *converter) nameservers() {
	servers, documents := c.node.get("nameservers"), c.contract.MultidocNetworkConfigSupported()
	switch {
	case isSet(servers) && c.uses(nameserversForm):
		c.short[resolverGroup] = true
		c.setting(nameserversForm, "nameservers", servers, func(s *v1alpha1.MachineSettings) { s.Nameservers = c.texts(servers.Content) }).whole = true
	case !documents:
		c.fieldPatch("nameservers", "machine.network.nameservers", servers)
	}
	if !documents {
		c.fieldPatch("search-domain", "machine.network.disableSearchDomain", c.node.get("disableSearchDomain"))
	}
}

// numbered returns name, or the first of name-2, name-3 and so on that is free.
func numbered(name string, taken func(string) bool) string {
	candidate := name
	for i := 2; taken(candidate); i++ {
		candidate = name + "-" + strconv.Itoa(i)
	}
	return candidate
}
