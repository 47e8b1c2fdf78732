package render

import (
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"

	"lemnos.dev/lemnos/internal/engine/cluster"
)

// finish adds the hostname, the VIP, a pool's token and the image versions. They come
// after the patches so that nodes can share the work of patching, so that the VIP can go
// on a link that a patch declared, and so that a patch that names a mirror does
// not hold back an upgrade.
func (r *Renderer) finish(n *cluster.Node, d *draft, v Versions) {
	r.setHostname(n, d)
	r.setVIP(n, d)
	r.setPoolToken(n, d)
	d.setImages(n, r.cluster.Kubernetes, v)
}

// setHostname names the machine in the one form that suits the contract, in
// whichever form a patch may have repeated the name. Talos refuses a mixture.
func (r *Renderer) setHostname(n *cluster.Node, d *draft) {
	if n.OwnHostname {
		return
	}
	i := d.find(documentID{kind: network.HostnameKind})
	legacy := &ensure(&d.main().MachineConfig.MachineNetwork).NetworkHostname

	if i < 0 || !r.contract.HasLinkDocuments() {
		// A patch may also delete the document in order to use the older field.
		*legacy = n.Name
		if i >= 0 {
			d.all = slices.Delete(d.all, i, i+1)
		}
		return
	}
	*legacy = ""
	if doc, ok := d.all[i].(*network.HostnameConfigV1Alpha1); ok && (doc.ConfigHostname != n.Name || doc.ConfigAuto != nil) {
		doc.ConfigHostname, doc.ConfigAuto = n.Name, new(nethelpers.AutoHostnameKindOff)
	}
}
