package node

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"strconv"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

const kubePrism = "localhost:7445"

func (s state) kubernetesCAs() []byte {
	return pki.Bundle(s.config.Cluster().IssuingCA(), s.config.Cluster().AcceptedCAs())
}

func (s state) endpointServer() string {
	endpoint := s.config.Cluster().Endpoint()
	return net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "443"))
}

// kubernetesServer returns where the machine's own clients find the API.
func (s state) kubernetesServer() string {
	if s.config.Machine().Features().KubePrism().Enabled() {
		return kubePrism
	}
	return s.endpointServer()
}

func apiServerAt(addr netip.Addr, port int) string {
	return net.JoinHostPort(addr.String(), strconv.Itoa(port))
}

func adminIdentity(cfg config.Provider) (*pki.Pair, error) {
	return pki.Issue(cfg.Cluster().IssuingCA(), pki.Request{
		CommonName: constants.KubernetesTalosAdminCertCommonName, Organizations: []string{constants.KubernetesAdminCertOrganization},
		Client: true, Lifetime: pki.Year,
	})
}

func (b *boot) connectKubernetes(identity *pki.Pair, token string) (backend.KubeClient, error) {
	s := b.state.Get()
	access := backend.KubeAccess{Server: s.kubernetesServer(), Dial: b.dial, TrustedCAs: s.kubernetesCAs(), Identity: identity, Token: token}
	if access.Server == kubePrism {
		access.Dial = b.dialKubePrism
	}
	if plane := b.site.providerOf(s.config); plane != nil {
		return plane.Connect(access)
	}
	return b.spec.Kubernetes.Connect(access)
}

// dialKubePrism stands in for the node's load balancer. It takes the first that
// answers of the local API server, the endpoint and the discovered control planes.
func (b *boot) dialKubePrism(ctx context.Context, _ string) (net.Conn, error) {
	s := b.state.Get()
	var servers []string
	if s.apiServerReady {
		servers = append(servers, apiServerAt(s.address(), s.config.Cluster().LocalAPIServerPort()))
	}
	servers = append(servers, s.endpointServer())
	for _, member := range s.neighbors.controlPlanes {
		if len(member.Addresses) > 0 {
			servers = append(servers, apiServerAt(member.Addresses[0], member.ControlPlane.APIServerPort))
		}
	}

	var errs []error
	for _, server := range servers {
		attempt, cancel := context.WithTimeout(ctx, pace.Retry)
		conn, err := b.dial(attempt, server)
		cancel()
		if err == nil {
			return conn, nil
		}
		errs = append(errs, err)
	}
	return nil, errors.Join(errs...)
}

// connectAsAdmin returns a client of the API server at server, with the keys in
// a control plane's config.
func (b *boot) connectAsAdmin(cfg config.Provider, server string) (backend.KubeClient, error) {
	identity, err := adminIdentity(cfg)
	if err != nil {
		return nil, err
	}
	trusted := pki.Bundle(cfg.Cluster().IssuingCA(), cfg.Cluster().AcceptedCAs())
	return b.spec.Kubernetes.Connect(backend.KubeAccess{Server: server, Dial: b.dial, TrustedCAs: trusted, Identity: identity})
}

// consultReferee gives a rule that needs the Kubernetes API more rights than a
// worker has. While no API server answers there is nothing to judge.
func (b *boot) consultReferee(ctx context.Context, rule func(context.Context, kubernetes.Interface) error) {
	var (
		api backend.KubeClient
		err error
	)
	s := b.state.Get()
	servers := b.site.directory.Get()[b.host(s).Cluster].servers
	switch plane := b.site.providerOf(s.identityConfig()); {
	case plane != nil:
		api, err = plane.Admin()
	case len(servers) > 0:
		p := servers[0]
		api, err = b.connectAsAdmin(p.config, apiServerAt(p.serves[0], p.config.Cluster().LocalAPIServerPort()))
	default:
		return
	}
	if err == nil {
		attempt, cancel := context.WithTimeout(ctx, pace.EtcdCheckTimeout)
		err = rule(attempt, api)
		cancel()
		api.Close()
	}
	if err != nil {
		b.log.Warn("the referee could not judge", "error", err)
	}
}
