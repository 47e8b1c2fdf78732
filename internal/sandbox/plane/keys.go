package plane

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"time"

	sidero "github.com/siderolabs/crypto/x509"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
)

// User is whom a client certificate names.
type User struct{ Name, Group string }

// The two administrators that kubeadm makes. The first has its rights only through the
// binding of [Plane.InstallKubeadm].
var (
	KubeadmAdmin = User{"kubernetes-admin", "kubeadm:cluster-admins"}
	SuperAdmin   = User{"kubernetes-super-admin", "system:masters"}
)

type keys struct {
	kubernetes, aggregator, etcd *pki.Pair
	admin                        *pki.Pair
	serviceAccount               []byte
}

func newKeys() (k keys, err error) {
	for name, pair := range map[string]**pki.Pair{"kubernetes": &k.kubernetes, "front-proxy": &k.aggregator, "etcd": &k.etcd} {
		ca, err := sidero.NewSelfSignedCertificateAuthority(sidero.ECDSA(true), sidero.Organization(name), sidero.NotAfter(time.Now().Add(pki.Year)))
		if err != nil {
			return k, err
		}
		*pair = sidero.NewCertificateAndKeyFromCertificateAuthority(ca)
	}
	signer, err := sidero.NewECDSAKey()
	if err != nil {
		return k, err
	}
	k.serviceAccount = signer.KeyPEM
	k.admin, err = k.client(SuperAdmin)
	return k, err
}

func (k keys) client(user User) (*pki.Pair, error) {
	return pki.Issue(k.kubernetes, pki.Request{CommonName: user.Name, Organizations: []string{user.Group}, Client: true, Lifetime: pki.Year})
}

// CA implements [backend.Provided].
func (p *Plane) CA() []byte { return p.keys.kubernetes.Crt }

// CAKey returns the PEM key of the cluster's authority.
func (p *Plane) CAKey() []byte { return p.keys.kubernetes.Key }

// Connect implements [backend.Provided].
func (*Plane) Connect(access backend.KubeAccess) (backend.KubeClient, error) {
	return realkube.Connect(access)
}

// Admin implements [backend.Provided].
func (p *Plane) Admin() (backend.KubeClient, error) {
	return p.Connect(backend.KubeAccess{Server: p.Endpoint().String(), Dial: p.dialNewest, TrustedCAs: p.CA(), Identity: p.keys.admin})
}

// AdminConfig is [Plane.Admin] for any client of client-go.
func (p *Plane) AdminConfig() *rest.Config {
	return &rest.Config{
		Host: "https://" + p.Endpoint().String(), QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: p.CA(), CertData: p.keys.admin.Crt, KeyData: p.keys.admin.Key},
		Dial:            func(ctx context.Context, _, address string) (net.Conn, error) { return p.dialNewest(ctx, address) },
	}
}

// Endpoint is where the API server of [Plane.Start] answers.
func (p *Plane) Endpoint() netip.AddrPort {
	return netip.AddrPortFrom(p.Address(), constants.DefaultControlPlanePort)
}

func (p *Plane) dialNewest(ctx context.Context, _ string) (net.Conn, error) {
	servers := p.servers.Get()
	if len(servers) == 0 {
		return nil, errors.New("no API server is ready")
	}
	return p.network.Dial(ctx, servers[len(servers)-1].String())
}

// Kubeconfig returns one with a new certificate, for the server at "host:port".
func (p *Plane) Kubeconfig(cluster, server string, user User) ([]byte, error) {
	identity, err := p.keys.client(user)
	if err != nil {
		return nil, err
	}
	name := user.Name + "@" + cluster
	return clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{cluster: {Server: "https://" + server, CertificateAuthorityData: p.CA()}},
		AuthInfos:      map[string]*api.AuthInfo{user.Name: {ClientCertificateData: identity.Crt, ClientKeyData: identity.Key}},
		Contexts:       map[string]*api.Context{name: {Cluster: cluster, AuthInfo: user.Name}},
		CurrentContext: name,
	})
}

// WriteKubeconfig puts one for [Plane.Endpoint] in the Plane's directory, and returns its absolute path.
func (p *Plane) WriteKubeconfig(cluster string, user User) (string, error) {
	text, err := p.Kubeconfig(cluster, p.Endpoint().String(), user)
	if err != nil {
		return "", err
	}
	path := p.in("kubeconfig")
	return path, os.WriteFile(path, text, 0o600)
}
