package talhelper

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/constants"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

const spec diag.Path = "spec"

// emit writes the layout as the draft's cluster.
func (a *attempt) emit(l *layout) {
	tc := &v1alpha1.TalosCluster{}
	a.draft.Cluster = tc
	s := &tc.Spec
	for _, in := range slices.Concat([]*layer{l.cluster}, l.roles[:], l.profiles, l.nodes) {
		for _, p := range in.patches {
			a.placements[p.key]++
		}
	}
	s.MachineSettings = a.settings(l.cluster, spec)
	a.emitCluster(tc)

	names := a.emitProfiles(l, s)
	field := spec.Child("controlPlane")
	s.ControlPlane.MachineSettings, s.ControlPlane.Nodes = a.settings(l.roles[0], field), a.emitNodes(l, l.roles[0], field, names)
	s.ControlPlane.Profiles = commonProfiles(s.ControlPlane.Nodes)
	if workers := l.roles[1]; len(workers.members) > 0 {
		field = spec.Child("workers").Index(0)
		s.Workers = []v1alpha1.Pool{{Name: "general", MachineSettings: a.settings(workers, field), Nodes: a.emitNodes(l, workers, field, names)}}
		s.Workers[0].Profiles = commonProfiles(s.Workers[0].Nodes)
	}

	exempt := map[string]bool{"Patches": true}
	rewriteText(reflect.ValueOf(s), func(marked string) string {
		s.Template = s.Template || marker.MatchString(marked)
		return marked
	}, exempt)
	if s.Template {
		rewriteText(reflect.ValueOf(s), func(marked string) string { return a.spell(marked, a.use) }, exempt)
	}
	a.emitValues(s)
	a.emitSecrets(s)
}

func (a *attempt) emitCluster(tc *v1alpha1.TalosCluster) {
	s := &tc.Spec
	take := func(field, name string) []string {
		from := get(a.root, name)
		a.origins[spec.Child(field)] = origin{item: &item{at: a.at(from)}}
		if len(items(from)) > 0 {
			return a.texts(from.Content)
		}
		return slices.DeleteFunc([]string{a.marked(from)}, func(s string) bool { return s == "" })
	}
	one := func(field, name string) string { return strings.Join(take(field, name), "") }

	name := one("clusterName", "clusterName")
	if tc.Name = dnsLabel(a.reveal(name), "cluster"); tc.Name != a.reveal(name) {
		s.ClusterName = name
	}
	s.ClusterEndpoint, s.DNSDomain = one("clusterEndpoint", "endpoint"), one("dnsDomain", "domain")
	s.TalosVersion = withV(cmp.Or(a.reveal(one("talosVersion", "talosVersion")), defaultTalos))
	s.KubernetesVersion = withV(a.reveal(one("kubernetesVersion", "kubernetesVersion")))
	s.ConfigContract = fmt.Sprintf("v%d.%d", a.contract.Major, a.contract.Minor)
	s.PodSubnets, s.ServiceSubnets = orNil(take("podSubnets", "clusterPodNets")), orNil(take("serviceSubnets", "clusterSvcNets"))
	if !a.plain[choice{form: apiServerSANsForm}] {
		s.APIServerCertSANs = orNil(take("apiServerCertSANs", "additionalApiServerCertSans"))
		a.origins[spec.Child("apiServerCertSANs")].form = apiServerSANsForm
	}
	// Lemnos's defaults follow the endpoint's IP family, and talhelper's do not.
	if strings.Contains(a.config.Endpoint, "[") {
		s.PodSubnets, s.ServiceSubnets = orDefault(s.PodSubnets, constants.DefaultIPv4PodNet), orDefault(s.ServiceSubnets, constants.DefaultIPv4ServiceNet)
	}
	if s.DNSDomain == constants.DefaultDNSDomain {
		s.DNSDomain = ""
	}
	if cni := a.config.CNI; cni != nil && cni.CNIName == constants.NoneCNI {
		s.CNI = v1alpha1.CNINone
	}
	s.ControlPlane.AllowScheduling = a.config.ScheduleOnMasters || a.config.ScheduleOnControlPlanes
	a.origins[spec.Child("controlPlane")] = origin{item: &item{at: a.at(get(a.root, "nodes"))}}
	if a.placesVIP {
		s.ControlPlane.VIP = a.marked(a.vip)
		a.origins[spec.Child("controlPlane").Child("vip")] = origin{item: &item{at: a.at(a.vip), form: networkForm}}
	}
}

func orNil(values []string) []string { return append([]string(nil), values...) }

func withV(version string) string {
	if version != "" && version[0] >= '0' && version[0] <= '9' {
		return "v" + version
	}
	return version
}

var notLabel = regexp.MustCompile(`[^a-z0-9]+`)

// dnsLabel makes a name of marked text, without any of its secrets.
func dnsLabel(marked, fallback string) string {
	const longest = 50
	name := notLabel.ReplaceAllString(strings.ToLower(marker.ReplaceAllString(marked, "-")), "-")
	return cmp.Or(strings.Trim(name[:min(len(name), longest)], "-"), fallback)
}

func (a *attempt) settings(l *layer, field diag.Path) v1alpha1.MachineSettings {
	var s v1alpha1.MachineSettings
	for _, it := range l.settings {
		it.set(&s)
		a.origins[field.Child(string(it.field))] = origin{it, l.members}
	}
	for i, p := range joined(l.patches) {
		out := a.emitPatch(p.item)
		out.Late = p.late
		s.Patches = append(s.Patches, out)
		a.origins[field.Child("patches").Index(i)] = origin{p.item, l.members}
	}
	// Layers share an item's values, and each is rewritten once.
	return *s.DeepCopy()
}

func (a *attempt) emitNodes(l *layout, role *layer, field diag.Path, profiles map[*layer]string) []v1alpha1.Node {
	var nodes []v1alpha1.Node
	for at, i := range role.members {
		c, field := l.converted[i], field.Child("nodes").Index(at)
		n := v1alpha1.Node{
			Name: a.marked(c.node.get("hostname")), Address: a.marked(c.node.address), VIPLink: c.vipLink,
			MachineSettings: a.settings(l.nodes[i], field),
		}
		if c.node.Hostname != nodeName(c.node.Hostname) {
			n.Name = nodeName(a.reveal(a.marked(c.node.get("hostname"))))
		}
		n.Values = c.values
		if a.Container {
			n.Runtime = v1alpha1.RuntimeContainer
		}
		for _, p := range l.profilesOf(i) {
			n.Profiles = append(n.Profiles, profiles[p])
		}
		a.origins[field] = origin{item: &item{at: a.at(c.node.tree)}}
		a.origins[field.Child("name")] = origin{item: &item{at: a.at(c.node.get("hostname"))}}
		a.origins[field.Child("address")] = origin{item: &item{at: a.at(cmp.Or(c.node.get("ipAddress"), c.node.tree))}}
		a.origins[field.Child("vipLink")] = origin{&item{at: a.at(c.node.tree), form: networkForm}, []int{i}}
		nodes = append(nodes, n)
	}
	return nodes
}
