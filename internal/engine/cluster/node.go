package cluster

import (
	"net/netip"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// node returns a node with nothing but the settings in force.
func (l *layer) node(field diag.Path, role Role, pool string) Node {
	return Node{
		Role: role, Pool: pool, Field: field, Layers: l.fields, Manage: v1alpha1.ManageFull,
		Talos: l.talos, Image: l.image.resolve(), Settings: l.settings, OwnHostname: l.ownHostname,
		Values: l.values,
	}
}

func (r *resolver) node(outer layer, field diag.Path, in *v1alpha1.Node, role Role, pool string) {
	l := r.layer(outer, field, &in.MachineSettings)
	n := l.node(field, role, pool)
	n.Name = in.Name
	n.Patches = r.patchesOf(&l, &n)
	n.Address = r.hostAddress(field.Child("address"), in.Address)
	n.InitialAddress = r.hostAddress(field.Child("initialAddress"), in.InitialAddress)
	n.UUID = r.uuid(field.Child("uuid"), in.UUID)
	n.MAC = r.mac(field.Child("mac"), in.MAC)
	n.Container = oneOf(r, field.Child("runtime"), in.Runtime, v1alpha1.RuntimeMachine, v1alpha1.RuntimeContainer) == v1alpha1.RuntimeContainer
	n.Manage = oneOf(r, field.Child("manage"), in.Manage, v1alpha1.ManageFull, v1alpha1.ManageConfig, v1alpha1.ManageNone)
	n.VIPLink = r.vipLink(field.Child("vipLink"), in.VIPLink, role)
	if in.Address == "" {
		r.missing(field.Child("address"), "192.0.2.11")
	}
	if n.InitialAddress == n.Address {
		n.InitialAddress = netip.Addr{}
	}
	r.claimName(&n)
	r.claimIdentity(&n)
	r.claimStaticAddresses(&n, l.interfacesField)
	r.checkFeatures(&n)
	r.cluster.Nodes = append(r.cluster.Nodes, n)
}

func (r *resolver) claimName(n *Node) {
	field := n.Field.Child("name")
	if n.Name == "" {
		r.missing(field, "prod-cp-0")
		return
	}
	if !r.dnsName(field, n.Name) || !r.claim(field, "node name", n.Name) {
		return
	}

	// Talos names etcd members, and by default Nodes, after the first label. A
	// joining control plane evicts a member of the same name.
	short, _, _ := strings.Cut(n.Name, ".")
	key := claim{"short name", short}
	first, taken := r.claimed[key]
	if !taken {
		r.claimed[key] = field
		return
	}
	d := diag.Warnf(field, "Talos shortens this name to %s, as it does %s", short, first).
		WithFix("Make the names differ before the first dot.")
	if n.Role == ControlPlane {
		d.Severity = diag.Error
	}
	r.Add(d)
}

func (r *resolver) claimIdentity(n *Node) {
	if n.Address.IsValid() {
		r.claim(n.Field.Child("address"), "address", n.Address.String())
	}
	if n.InitialAddress.IsValid() {
		r.claim(n.Field.Child("initialAddress"), "address", n.InitialAddress.String())
	}
	if n.UUID != "" {
		r.claim(n.Field.Child("uuid"), "UUID", n.UUID)
	}
	if n.MAC != "" {
		r.claim(n.Field.Child("mac"), "MAC address", n.MAC)
	}
}

// KnownAddresses returns those that the spec gives a node, its own first.
func (n *Node) KnownAddresses() []netip.Addr {
	return append([]netip.Addr{n.Address}, n.Settings.staticAddresses()...)
}
