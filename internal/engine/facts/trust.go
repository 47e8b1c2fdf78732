package facts

import "net/netip"

// Probe asks how one node treats the two sides of a rotation.
type Probe struct {
	Address netip.Addr
	// Talos and APIServer ask about those APIs of the node.
	Talos, APIServer bool
	// Kubelet, if set, is the Node whose kubelet an API server should reach.
	Kubelet string
}

// Proof is the answer to a Probe.
type Proof struct {
	Talos, APIServer Trust
	// SigningKeys are the IDs of the keys that the API server checks tokens with.
	SigningKeys []string
	// Kubelet says why the kubelet could not be reached, and is empty if it could.
	Kubelet string
}

// Trust is what came of a new connection with each CA's credentials.
type Trust struct {
	// ServesNew is set when the API's own certificate is from the new CA.
	ServesNew              bool
	AcceptsOld, AcceptsNew bool
	// Problem is why the new credentials did not work.
	Problem string
}
