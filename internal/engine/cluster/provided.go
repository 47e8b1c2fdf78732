package cluster

import (
	"reflect"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

// Provider says who runs a control plane that is no Talos machines.
type Provider string

// The providers.
const (
	Hosted   Provider = "hosted"
	External Provider = "external"
)

// ProviderOf returns the provider of a spec's control plane, if it has one.
func ProviderOf(cp *v1alpha1.ControlPlane) Provider {
	switch {
	case cp.Hosted != nil:
		return Hosted
	case cp.External != nil:
		return External
	}
	return ""
}

// Provided is what workers must be told of a hosted or an external control plane.
type Provided struct {
	// Endpoint stands in for the spec's.
	Endpoint string `json:"endpoint"`
	// CA is the certificate of its Kubernetes API, in PEM.
	CA []byte `json:"ca"`
	// Revocations counts, by name, the pools that have come and gone. Each had its own token.
	Revocations map[string]int `json:"revocations,omitempty"`
}

// Those of a hosted control plane stay clear of the defaults, which its management cluster is likely to have.
const (
	hostedPodSubnet     = "10.243.0.0/16"
	hostedServiceSubnet = "10.95.0.0/16"
)

// unknownEndpoint lets configs be checked before their control plane is known.
const unknownEndpoint = "https://control-plane.invalid:6443"

// IsProvided reports whether the control plane is hosted or external, so that every node is a worker.
func (c *Cluster) IsProvided() bool { return c.Provider != "" }

// provider checks a control plane that is hosted or external, and refuses what only machines could have.
func (r *resolver) provider(s *v1alpha1.TalosClusterSpec) {
	c, cp, field := r.cluster, s.ControlPlane, spec.Child("controlPlane")
	switch c.Provider = ProviderOf(&cp); c.Provider {
	case Hosted:
		cp.Hosted = nil
		r.hosted(field.Child("hosted"), s.ControlPlane.Hosted)
	case External:
		cp.External = nil
		r.external(field.Child("external"), s.ControlPlane.External)
	default:
		return
	}
	if c.Provided.Endpoint = unknownEndpoint; r.inputs.ControlPlane != nil {
		c.Provided = *r.inputs.ControlPlane
	}

	if !reflect.ValueOf(cp).IsZero() {
		r.Add(diag.Errorf(field, "a control plane that is %s has no other setting here", c.Provider).WithFix("Keep only %s.", c.Provider))
	}
	refuse := func(name string, set bool, why string) {
		if set {
			r.Add(diag.Errorf(spec.Child(name), "this does not go with a control plane that is %s", c.Provider).WithFix("Remove it. %s", why))
		}
	}
	refuse("talosEndpoints", len(s.TalosEndpoints) > 0, "Workers forward no calls, so each is dialled at its own address.")
	refuse("role", s.Role == v1alpha1.RoleManagement && c.Provider == Hosted, "The management cluster runs that control plane.")
	refuse("apiServerCertSANs", len(s.APIServerCertSANs) > 0 && c.Provider == External, "Lemnos does not issue its certificates.")
	refuse("cni", s.CNI != "" && s.CNI != v1alpha1.CNINone && c.Provider == External, "The cluster keeps the CNI that it has.")
}

func (r *resolver) hosted(field diag.Path, h *v1alpha1.HostedControlPlane) {
	if h.Replicas != nil {
		r.inRange(field.Child("replicas"), *h.Replicas, 1, MaxControlPlanes)
	}
	kind := oneOf(r, field.Child("serviceType"), h.ServiceType, v1alpha1.ServiceLoadBalancer, v1alpha1.ServiceClusterIP)
	if r.hostAddress(field.Child("address"), h.Address).IsValid() && kind != v1alpha1.ServiceLoadBalancer {
		r.Add(diag.Errorf(field.Child("address"), "only a load balancer is asked for an address").WithFix("Remove address or serviceType."))
	}
}

func (r *resolver) external(field diag.Path, e *v1alpha1.ExternalControlPlane) {
	if e.KubeconfigSecretRef.Name == "" {
		r.missing(field.Child("kubeconfigSecretRef").Child("name"), "prod-admin")
	}
	oneOf(r, field.Child("signer"), e.Signer, v1alpha1.SignerDaemonSet, v1alpha1.SignerManual)
}

// checkNamesKnown refuses hostnames from elsewhere, to which the signer would give no certificate.
func (r *resolver) checkNamesKnown() {
	c := r.cluster
	for _, nodes := range [][]Node{c.Samples, c.Nodes} {
		for i := range nodes {
			if c.IsProvided() && nodes[i].OwnHostname {
				r.Add(diag.Errorf(nodes[i].Field, "the signer gives a worker a certificate only under the name that it has here").WithFix("Remove setHostname: false."))
			}
		}
	}
}
