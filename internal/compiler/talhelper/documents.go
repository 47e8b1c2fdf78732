package talhelper

import (
	"cmp"

	"go.yaml.in/yaml/v4"
)

// documentGroup is the documents that talhelper makes of one setting.
type documentGroup struct {
	// name is fit for a file, and from is the setting.
	name string
	from *yaml.Node
	docs []*yaml.Node
}

// The groups that shorthand may stand in for.
const (
	resolverGroup = "resolver"
	hostnameGroup = "hostname"
	networkGroup  = "network"
)

// makeDocuments sets a node's documents, in talhelper's order.
func (im *importer) makeDocuments(n *node) {
	add := func(name string, from *yaml.Node, docs ...*yaml.Node) {
		if from != nil && len(docs) > 0 {
			n.documents = append(n.documents, documentGroup{name, from, docs})
		}
	}
	named := func(name, kind, setting string, keys ...string) {
		add(name, n.get(setting), items(each(n.get(setting), func(item *yaml.Node) *yaml.Node {
			return document(kind, get(item, "name"), pick(item, keys...)...)
		}))...)
	}

	if im.contract.MultidocNetworkConfigSupported() {
		add(resolverGroup, cmp.Or(ifSet(n.get("nameservers")), ifSet(n.get("disableSearchDomain"))), document("ResolverConfig", nil,
			entry{"nameservers", each(n.get("nameservers"), func(address *yaml.Node) *yaml.Node { return nest("address", address) })},
			entry{"searchDomains", nest("disableDefault", boolean(n.Settings.NoSearchDomain))}))
		if !n.IgnoreHostname {
			add(hostnameGroup, n.get("hostname"), document("HostnameConfig", nil, entry{"auto", text("off")}, entry{"hostname", n.get("hostname")}))
		}
	}
	if rules := n.get("ingressFirewall"); rules != nil {
		docs := []*yaml.Node{document("NetworkDefaultActionConfig", nil, entry{"ingress", cmp.Or(get(rules, "defaultAction"), text("accept"))})}
		for _, rule := range items(get(rules, "rules")) {
			docs = append(docs, document("NetworkRuleConfig", get(rule, "name"), pick(rule, "portSelector", "ingress")...))
		}
		add("firewall", rules, docs...)
	}
	named("extension-services", "ExtensionServiceConfig", "extensionServices", "configFiles", "environment")
	named("volumes", "VolumeConfig", "volumes", "provisioning", "encryption")
	named("user-volumes", "UserVolumeConfig", "userVolumes", "volumeType", "provisioning", "filesystem", "encryption")
	if im.linkDocuments {
		add(networkGroup, n.get("networkInterfaces"), im.links(items(n.get("networkInterfaces")))...)
	}
}
