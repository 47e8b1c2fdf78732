package management

import (
	"time"

	sidero "github.com/siderolabs/crypto/x509"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pki"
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
	k.admin, err = k.client("admin", "system:masters")
	return k, err
}

func (k keys) client(user, group string) (*pki.Pair, error) {
	return pki.Issue(k.kubernetes, pki.Request{CommonName: user, Organizations: []string{group}, Client: true, Lifetime: pki.Year})
}

func (c *Cluster) connect(dial lan.DialFunc, identity *pki.Pair) (backend.KubeClient, error) {
	return c.kubernetes.Connect(backend.KubeAccess{Server: c.server.String(), Dial: dial, TrustedCAs: c.keys.kubernetes.Crt, Identity: identity})
}

func (c *Cluster) adminConfig() *rest.Config {
	return &rest.Config{
		Host: "https://" + c.server.String(), QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: c.keys.kubernetes.Crt, CertData: c.keys.admin.Crt, KeyData: c.keys.admin.Key},
	}
}

func (c *Cluster) writeKubeconfig() error {
	const name = "management"
	return clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: "https://" + c.server.String(), CertificateAuthorityData: c.keys.kubernetes.Crt}},
		AuthInfos:      map[string]*api.AuthInfo{name: {ClientCertificateData: c.keys.admin.Crt, ClientKeyData: c.keys.admin.Key}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, c.Kubeconfig)
}
