package facts

import (
	"net/netip"

	"lemnos.dev/lemnos/internal/version"
)

// The ConfigMap in kube-system through which the manager and its executors speak of
// a hosted or an external control plane, and its entries.
const (
	NoticeName = "lemnos-control-plane"
	// NoticeVersion is what all the pods of a hosted one run, by Kamaji's word.
	NoticeVersion = "version"
	// NoticeWanted is what an executor has asked for.
	NoticeWanted = "wanted"
	// NoticeRevocations counts, in JSON, the pools that have come and gone.
	NoticeRevocations = "revocations"
)

// ControlPlane is what a hosted or an external one says of itself.
type ControlPlane struct {
	// Version is that of its oldest API server.
	Version version.Version
	// Service is the address of the Service kubernetes, which is the first of its subnet.
	Service netip.Addr
	// Addresses are behind that Service. Workers look for their signer there too.
	Addresses []netip.Addr
	Notice    map[string]string
}
