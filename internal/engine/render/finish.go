package render

import (
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/config"
	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
	"github.com/siderolabs/talos/pkg/machinery/config/container"
	"github.com/siderolabs/talos/pkg/machinery/config/types/network"
	talos "github.com/siderolabs/talos/pkg/machinery/config/types/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"

	"lemnos.dev/lemnos/internal/engine/cluster"
)

// draft is a private copy of a config, free to change.
type draft struct {
	main *talos.Config
	// all holds main and the other documents, in order.
	all []documents.Document
}

// finish adds the hostname, the VIP and the image versions. They come after the
// patches so that nodes can share the work of patching, so that the VIP can go
// on a link that a patch declared, and so that a patch that names a mirror does
// not hold back an upgrade.
func (r *Renderer) finish(n *cluster.Node, patched config.Provider, v Versions) (config.Provider, error) {
	clone := patched.Clone()
	d := &draft{main: clone.RawV1Alpha1(), all: clone.Documents()}

	d.setHostname(n.Name, r.contract().MultidocNetworkConfigSupported())
	if vip := r.cluster.VIP; vip.IsValid() && n.Role == cluster.ControlPlane && !slices.Contains(vips(clone), vip) {
		d.addVIP(vip, n, r.cluster.Contract)
	}
	d.setImages(n, r.cluster.Kubernetes, v)
	return container.New(d.all...)
}

// setHostname names the machine in the one form that suits the contract, in
// whichever form a patch may have repeated the name. Talos refuses a mixture.
func (d *draft) setHostname(name string, asDocument bool) {
	i := slices.IndexFunc(d.all, func(doc documents.Document) bool { return doc.Kind() == network.HostnameKind })
	legacy := &ensure(&d.main.MachineConfig.MachineNetwork).NetworkHostname

	if i < 0 || !asDocument {
		// A patch may also delete the document in order to use the older field.
		*legacy = name
		if i >= 0 {
			d.all = slices.Delete(d.all, i, i+1)
		}
		return
	}
	doc := network.NewHostnameConfigV1Alpha1()
	doc.ConfigAuto = new(nethelpers.AutoHostnameKindOff)
	doc.ConfigHostname = name
	d.all[i], *legacy = doc, ""
}

// ensure returns *p, allocating it first if it is nil.
func ensure[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

// deref returns *p, or the zero value if p is nil.
func deref[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
