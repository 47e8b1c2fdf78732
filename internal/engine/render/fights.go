package render

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

// fights finds where patches have undone what the spec's own fields say.
func (r *Renderer) fights(n *cluster.Node, d *draft) []finding {
	var findings []finding
	report := func(setting diag.Path, path, where string) {
		findings = append(findings, finding{
			severity: diag.Warning, path: path,
			message: fmt.Sprintf("the patch overrides %s, which %s sets", where, setting),
			fix:     fmt.Sprintf("Keep it in one place: change %s, or leave that out.", setting),
		})
	}
	for _, p := range append(r.shorthand(n), r.clusterShorthand(n)...) {
		for _, want := range p.docs {
			i := d.find(idOf(want))
			if i < 0 {
				report(p.setting, "", "document "+idOf(want).String())
			} else if path, differs := overridden(reflect.ValueOf(want), reflect.ValueOf(d.all[i]), nil); differs {
				report(p.setting, path, inDocument(path, want))
			}
		}
	}

	// These leave the setting's own value in place, and yet outdo it.
	s, m := &n.Settings, d.main().MachineConfig
	if s.Disk != "" && deref(m.MachineInstall).InstallDiskSelector != nil {
		report("install.disk", "machine.install.diskSelector", "the install disk")
	}
	if servers := deref(m.MachineNetwork).NameServers; len(s.Nameservers) > 0 && len(servers) > len(s.Nameservers) {
		report("nameservers", "machine.network.nameservers", "the list of DNS servers")
	}
	for _, registry := range slices.Sorted(maps.Keys(s.Mirrors)) {
		if r.contract.HasLinkDocuments() && m.MachineRegistries.RegistryMirrors[registry] != nil {
			findings = append(findings, finding{
				severity: diag.Warning, path: "machine.registries.mirrors",
				message: fmt.Sprintf("Talos ignores the patch's mirror of %s, which registryMirrors sets too", registry), fix: "Keep one of the two.",
			})
		}
	}
	for i := range s.Interfaces {
		declared := func(l link) bool { return l.slot != nil && l.Link == s.Interfaces[i].Link }
		if r.contract.HasLinkDocuments() && slices.ContainsFunc(d.links(), declared) {
			report(diag.Path("network.interfaces").Index(i), "machine.network.interfaces", "a link in its older form")
		}
	}
	return findings
}

// clusterShorthand returns what the spec's cluster-wide fields have put into
// Talos's config. One that is left at its default is free for a patch to set.
func (r *Renderer) clusterShorthand(n *cluster.Node) []piece {
	generated, err := r.generated[flavour{n.Role, n.Container}]()
	if err != nil {
		return nil
	}
	base := generated.main().ClusterConfig
	patch := func(c talos.ClusterConfig) []documents.Document {
		return []documents.Document{&talos.Config{ClusterConfig: &c}}
	}
	pieces := []piece{
		{"spec.clusterEndpoint", patch(talos.ClusterConfig{ControlPlane: base.ControlPlane})},
		{"spec.controlPlane.allowScheduling", patch(talos.ClusterConfig{AllowSchedulingOnControlPlanes: base.AllowSchedulingOnControlPlanes})},
	}
	if base.APIServerConfig != nil && len(r.cluster.APIServerCertSANs) > 0 {
		pieces = append(pieces, piece{"spec.apiServerCertSANs", patch(talos.ClusterConfig{APIServerConfig: &talos.APIServerConfig{CertSANs: r.cluster.APIServerCertSANs}})})
	}
	for _, field := range r.cluster.Declared {
		var net talos.ClusterNetworkConfig
		switch field {
		case "spec.cni":
			net.CNI = base.ClusterNetwork.CNI
		case "spec.dnsDomain":
			net.DNSDomain = base.ClusterNetwork.DNSDomain
		case "spec.podSubnets":
			net.PodSubnet = base.ClusterNetwork.PodSubnet
		case "spec.serviceSubnets":
			net.ServiceSubnet = base.ClusterNetwork.ServiceSubnet
		}
		pieces = append(pieces, piece{field, patch(talos.ClusterConfig{ClusterNetwork: &net})})
	}
	return pieces
}

// overridden returns the path of the first value in want that got lacks or has
// otherwise. What only got has is no difference.
func overridden(want, got reflect.Value, path []string) (string, bool) {
	if want.Kind() == reflect.Pointer || want.Kind() == reflect.Interface {
		if got.IsNil() {
			return strings.Join(path, "."), true
		}
		return overridden(want.Elem(), got.Elem(), path)
	}
	switch {
	case want.Kind() == reflect.Struct && want.NumField() > 0 && want.Type().Field(0).Tag.Get("yaml") != "":
		return overriddenField(want, got, path)
	case want.Kind() == reflect.Map:
		keys := want.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			if !got.MapIndex(key).IsValid() {
				return strings.Join(appendKey(path, key.String()), "."), true
			}
			if at, differs := overridden(want.MapIndex(key), got.MapIndex(key), appendKey(path, key.String())); differs {
				return at, true
			}
		}
		return "", false
	case want.Kind() == reflect.Slice:
		return overriddenItem(want, got, path)
	}
	return strings.Join(path, "."), !reflect.DeepEqual(want.Interface(), got.Interface())
}

func overriddenField(want, got reflect.Value, path []string) (string, bool) {
	for i := range want.NumField() {
		if field := want.Field(i); field.CanInterface() && !field.IsZero() {
			if at, differs := overridden(field, got.Field(i), appendKey(path, yamlKey(want.Type().Field(i)))); differs {
				return at, true
			}
		}
	}
	return "", false
}

// overriddenItem looks for each item anywhere in the list, which patches add to.
func overriddenItem(want, got reflect.Value, path []string) (string, bool) {
	for _, item := range want.Seq2() {
		found := false
		for _, other := range got.Seq2() {
			if _, differs := overridden(item, other, path); !differs {
				found = true
				break
			}
		}
		if !found {
			return strings.Join(path, "."), true
		}
	}
	return "", false
}

func inDocument(path string, doc documents.Document) string {
	if id := idOf(doc); id != mainID {
		return path + " of " + id.String()
	}
	return path
}
