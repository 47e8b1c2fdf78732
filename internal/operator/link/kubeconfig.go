package link

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/url"
	"slices"

	clientcmd "k8s.io/client-go/tools/clientcmd/api/v1"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/engine"
)

// ParseKubeconfig reads the current context, or the only one. It refuses whatever would
// have the manager run a program or read a file for the kubeconfig's author. No error quotes it.
func ParseKubeconfig(text []byte) (access engine.KubernetesAccess, err error) {
	var config clientcmd.Config
	if yaml.Unmarshal(text, &config) != nil {
		return access, errors.New("it is not a kubeconfig")
	}
	i := slices.IndexFunc(config.Contexts, func(c clientcmd.NamedContext) bool {
		return c.Name == config.CurrentContext || config.CurrentContext == "" && len(config.Contexts) == 1
	})
	if i < 0 {
		return access, errors.New("it has no current context")
	}
	current := config.Contexts[i].Context
	c := slices.IndexFunc(config.Clusters, func(c clientcmd.NamedCluster) bool { return c.Name == current.Cluster })
	u := slices.IndexFunc(config.AuthInfos, func(u clientcmd.NamedAuthInfo) bool { return u.Name == current.AuthInfo })
	if c < 0 || u < 0 {
		return access, errors.New("it lacks the cluster or the user of its current context")
	}
	server, user := &config.Clusters[c].Cluster, &config.AuthInfos[u].AuthInfo
	if err := errors.Join(checkServer(server), checkUser(user)); err != nil {
		return access, err
	}
	return engine.KubernetesAccess{
		Server: server.Server, ServerName: server.TLSServerName, CA: server.CertificateAuthorityData,
		Cert: user.ClientCertificateData, Key: user.ClientKeyData, Token: user.Token,
	}, nil
}

const flatten = "and `kubectl config view --raw --minify --flatten` embeds it"

func checkServer(s *clientcmd.Cluster) error {
	switch address, err := url.Parse(s.Server); {
	case err != nil || address.Scheme != "https" || address.Hostname() == "" || address.User != nil:
		return errors.New("its server is not an https URL")
	case s.InsecureSkipTLSVerify:
		return errors.New("it has insecure-skip-tls-verify, and workers need the cluster's CA")
	case s.ProxyURL != "":
		return errors.New("it has a proxy-url, which workers could not use")
	case s.CertificateAuthority != "":
		return errors.New("its CA is in a file, " + flatten)
	case !x509.NewCertPool().AppendCertsFromPEM(s.CertificateAuthorityData):
		return errors.New("it has no certificate in certificate-authority-data")
	}
	return nil
}

func checkUser(u *clientcmd.AuthInfo) error {
	switch _, err := tls.X509KeyPair(u.ClientCertificateData, u.ClientKeyData); {
	case u.Exec != nil || u.AuthProvider != nil:
		return errors.New("its user takes a plugin, and the manager runs none")
	case u.ClientCertificate != "" || u.ClientKey != "" || u.TokenFile != "":
		return errors.New("its user's credential is in a file, " + flatten)
	case u.Impersonate != "" || len(u.ImpersonateGroups) > 0:
		return errors.New("its user acts as another")
	case err != nil && (u.Token == "" || len(u.ClientCertificateData)+len(u.ClientKeyData) > 0):
		return errors.New("its user has neither a token, nor a certificate with its key")
	}
	return nil
}

// Kubeconfig writes a way in for kubectl, under the name of a cluster.
func Kubeconfig(name string, a *engine.KubernetesAccess) *clientcmd.Config {
	user := "admin@" + name
	return &clientcmd.Config{
		APIVersion: "v1", Kind: "Config", CurrentContext: user,
		Clusters:  []clientcmd.NamedCluster{{Name: name, Cluster: clientcmd.Cluster{Server: a.Server, TLSServerName: a.ServerName, CertificateAuthorityData: a.CA}}},
		AuthInfos: []clientcmd.NamedAuthInfo{{Name: user, AuthInfo: clientcmd.AuthInfo{ClientCertificateData: a.Cert, ClientKeyData: a.Key, Token: a.Token}}},
		Contexts:  []clientcmd.NamedContext{{Name: user, Context: clientcmd.Context{Cluster: name, AuthInfo: user, Namespace: "default"}}},
	}
}
