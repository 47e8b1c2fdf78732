package facts

import "net/netip"

// Probe asks what only new connections can show, such as how one node treats
// the two sides of a rotation.
type Probe struct {
	Address netip.Addr
	// Talos and APIServer ask about those APIs of the node.
	Talos, APIServer bool
	// Kubelet, if set, is the Node whose kubelet an API server should reach.
	Kubelet string
	// Endpoint, if set, is the URL at which Kubernetes should be ready.
	Endpoint string
}

// Proof is the answer to a Probe.
type Proof struct {
	Talos, APIServer Trust
	// SigningKeys are the IDs of the keys that the API server checks tokens with.
	SigningKeys []string
	// Kubelet and Endpoint say why those could not be reached, and are empty if they could.
	Kubelet, Endpoint string
}

// Trust is what came of a new connection with each CA's credentials.
type Trust struct {
	// ServesNew is set when the API's own certificate is from the new CA.
	ServesNew              bool
	AcceptsOld, AcceptsNew bool
	// Problem is why the new credentials did not work.
	Problem string
}
