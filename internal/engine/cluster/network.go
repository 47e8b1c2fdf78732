package cluster

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
)

const (
	defaultPodSubnet     = "10.244.0.0/16"
	defaultServiceSubnet = "10.96.0.0/12"
	defaultDNSDomain     = "cluster.local"
	kubernetesPort       = "6443"
)

func (r *resolver) network(s *v1alpha1.TalosClusterSpec) {
	c := r.cluster
	c.Endpoint = r.endpoint(spec.Child("clusterEndpoint"), cmp.Or(s.ClusterEndpoint, c.Provided.Endpoint))
	c.CNI = oneOf(r, spec.Child("cni"), s.CNI, v1alpha1.CNIFlannel, v1alpha1.CNICilium, v1alpha1.CNINone)
	r.cniPack(s.CNIPack)
	c.APIServerCertSANs = r.sans(spec.Child("apiServerCertSANs"), s.APIServerCertSANs)
	c.DNSDomain = cmp.Or(s.DNSDomain, defaultDNSDomain)
	r.dnsName(spec.Child("dnsDomain"), c.DNSDomain)

	for _, f := range []struct {
		name string
		set  bool
	}{{"cni", s.CNI != ""}, {"dnsDomain", s.DNSDomain != ""}, {"podSubnets", s.PodSubnets != nil}, {"serviceSubnets", s.ServiceSubnets != nil}} {
		if f.set {
			c.Declared = append(c.Declared, spec.Child(f.name))
		}
	}

	pods, services := defaultPodSubnet, defaultServiceSubnet
	if c.Provider == Hosted {
		pods, services = hostedPodSubnet, hostedServiceSubnet
	}
	c.PodSubnets = r.subnets(spec.Child("podSubnets"), s.PodSubnets, pods)
	c.ServiceSubnets = r.subnets(spec.Child("serviceSubnets"), s.ServiceSubnets, services)
	declared := spec.Child("serviceSubnets")
	if s.ServiceSubnets == nil {
		declared = spec.Child("podSubnets")
	}
	for _, services := range c.ServiceSubnets {
		if i := slices.IndexFunc(c.PodSubnets, services.Overlaps); i >= 0 {
			r.Add(diag.Errorf(declared, "the service subnet %s overlaps the pod subnet %s", services, c.PodSubnets[i]).
				WithFix("Give podSubnets and serviceSubnets ranges that do not overlap."))
		}
	}

	for i, e := range s.TalosEndpoints {
		c.TalosEndpoints = append(c.TalosEndpoints, r.talosEndpoint(spec.Child("talosEndpoints").Index(i), e))
	}
}

// endpoint reads the URL of the Kubernetes API. A bare host gets the API
// server's port, while a URL without a port keeps its meaning of 443.
func (r *resolver) endpoint(field diag.Path, s string) *url.URL {
	const example = "https://192.0.2.10:6443"
	if s == "" {
		r.missing(field, example)
		return nil
	}
	if !strings.Contains(s, "://") {
		host, port := splitHostPort(s)
		s = "https://" + net.JoinHostPort(host, cmp.Or(port, kubernetesPort))
	}

	// The value is not quoted back, since a URL can hold a password.
	u, err := url.Parse(s)
	switch {
	case err != nil || !isHost(u.Hostname()) || !isPort(u.Port()):
		r.Add(diag.Errorf(field, "not a URL with a valid host and port").
			WithFix("Write one such as %s. An IPv6 address goes in brackets.", example))
	case u.Scheme != "https" || u.User != nil || strings.Trim(u.Path, "/") != "" || u.RawQuery != "" || u.Fragment != "":
		r.Add(diag.Errorf(field, "the endpoint must be https, a host and a port").
			WithFix("Write https://%s.", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), kubernetesPort))))
	default:
		if u.Port() == "" {
			r.Add(diag.Warnf(field, "a URL without a port means 443, but control planes listen on %s", kubernetesPort).
				WithFix("Add :%s, or :443 if a load balancer listens there.", kubernetesPort))
		}
		return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(u.Host, ":")}
	}
	return nil
}

func (r *resolver) talosEndpoint(field diag.Path, s string) string {
	host, port := splitHostPort(s)
	if !isHost(host) || !isPort(port) {
		r.Add(diag.Errorf(field, "%q is not a host with an optional port", s).
			WithFix("Write one such as talos.example.com or 192.0.2.11:50000."))
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		host = addr.Unmap().String()
	}
	if port == "" {
		return host
	}
	return net.JoinHostPort(host, port)
}

func splitHostPort(s string) (host, port string) {
	if host, port, err := net.SplitHostPort(s); err == nil {
		return host, port
	}
	return unbracket(s), ""
}

func isPort(s string) bool {
	n, err := strconv.ParseUint(s, 10, 16)
	return s == "" || err == nil && n > 0
}

func (r *resolver) subnets(field diag.Path, in []string, fallback string) []netip.Prefix {
	if in == nil {
		return []netip.Prefix{netip.MustParsePrefix(fallback)}
	}
	if len(in) == 0 {
		r.Add(diag.Errorf(field, "the list is empty").WithFix("Add a subnet, or remove the field to get %s.", fallback))
	}
	var out []netip.Prefix
	for i, s := range in {
		p := r.prefix(field.Index(i), s, fallback)
		switch {
		case !p.IsValid():
		case p != p.Masked():
			r.Add(diag.Errorf(field.Index(i), "%s is not the start of its subnet", p).WithFix("Write %s.", p.Masked()))
		case slices.ContainsFunc(out, func(o netip.Prefix) bool { return o.Addr().Is4() == p.Addr().Is4() }):
			r.Add(diag.Errorf(field.Index(i), "%s is a second subnet of its IP family", p).
				WithFix("List at most one IPv4 and one IPv6 subnet."))
		default:
			out = append(out, p)
		}
	}
	return out
}

// checkNodesOutsideSubnets refuses machine addresses that Kubernetes could
// also give to a pod or a Service.
func (r *resolver) checkNodesOutsideSubnets() {
	c := r.cluster
	check := func(field diag.Path, addr netip.Addr) {
		for _, subnets := range []struct {
			name     string
			prefixes []netip.Prefix
		}{{"podSubnets", c.PodSubnets}, {"serviceSubnets", c.ServiceSubnets}} {
			if i := slices.IndexFunc(subnets.prefixes, func(p netip.Prefix) bool { return p.Contains(addr) }); i >= 0 {
				r.Add(diag.Errorf(field, "%s overlaps %s of spec.%s", addr, subnets.prefixes[i], subnets.name).
					WithFix("Set %s to a range outside the machines' network.", subnets.name))
			}
		}
	}
	check("spec.controlPlane.vip", c.VIP)
	for i := range c.Nodes {
		check(c.Nodes[i].Field.Child("address"), c.Nodes[i].Address)
	}
}

// CheckVIP reports each place where the cluster takes a VIP for the address of
// a machine. Origin names what declares the VIP.
func (c *Cluster) CheckVIP(vip netip.Addr, origin diag.Path) diag.List {
	var problems diag.List
	refuse := func(field diag.Path) {
		problems.Add(diag.Errorf(field, "%s is the VIP set by %s", vip, origin).
			WithFix("Use the machine's own address. A VIP moves between machines, and is gone when etcd is down."))
	}
	for i := range c.Nodes {
		n := &c.Nodes[i]
		switch {
		case n.Address == vip:
			refuse(n.Field.Child("address"))
		case n.InitialAddress == vip:
			refuse(n.Field.Child("initialAddress"))
		case slices.Contains(n.Settings.staticAddresses(), vip):
			refuse(n.Field.Child("network").Child("interfaces"))
		}
	}
	for i, e := range c.TalosEndpoints {
		if host, _ := splitHostPort(e); host == vip.String() {
			refuse(spec.Child("talosEndpoints").Index(i))
		}
	}
	return problems
}

func (r *resolver) vipLink(field diag.Path, s string, role Role) Link {
	if s == "" {
		return Link{}
	}
	if role != ControlPlane {
		r.Add(diag.Errorf(field, "only control planes carry the VIP").WithFix("Remove the field."))
	} else if !r.cluster.VIP.IsValid() {
		r.Add(diag.Warnf(field, "has no effect without a VIP").WithFix("Set spec.controlPlane.vip, or remove the field."))
	}
	return parseLink(s)
}

// EndpointPort returns that of the Kubernetes API's endpoint.
func (c *Cluster) EndpointPort() int32 {
	port, _ := strconv.ParseInt(cmp.Or(c.Endpoint.Port(), "443"), 10, 32) // Resolve has checked it.
	return int32(port)
}

var isDigest = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`).MatchString

func (r *resolver) cniPack(p *v1alpha1.CNIPack) {
	switch at := spec.Child("cniPack"); {
	case p == nil:
	case r.cluster.CNI == v1alpha1.CNIFlannel:
		r.Add(diag.Errorf(at, "the cluster would get Flannel too").WithFix("Set cni to cilium or none."))
	case p.Name == "" && p.Path == "":
		r.Add(diag.Errorf(at, "it names no pack").WithFix("Set name for the operator, or path and digest for the command line."))
	case (p.Path != "") != isDigest(p.Digest) || p.Path == "" && p.Digest != "":
		r.Add(diag.Errorf(at.Child("digest"), "path goes with a digest, as sha256: and 64 hexadecimal digits").WithFix("Copy it from the pack's clusterpack.yaml."))
	default:
		r.cluster.CNIPack = *p
	}
}
