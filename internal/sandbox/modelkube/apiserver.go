package modelkube

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"sync"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/https"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/modelkube/httpapi"
	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

// apiServer is one run of an API server.
type apiServer struct {
	spec    backend.APIServerSpec
	roots   *x509.CertPool
	objects *store.Store
}

// RunAPIServer implements [backend.Kubernetes].
func (k *Kubernetes) RunAPIServer(ctx context.Context, spec backend.APIServerSpec, ready func()) error {
	version, err := release.Kubernetes(spec.Image)
	if err != nil {
		return err
	}
	if spec.CA == nil || spec.AggregatorCA == nil || spec.EtcdCA == nil {
		return errors.New("the config lacks a certificate authority")
	}
	if err := live.Sleep(ctx, pace.APIServerStart+k.seed.For("start").Jitter(pace.Reconcile)); err != nil {
		return err
	}
	s := &apiServer{spec: spec, roots: pki.Pool(spec.TrustedCAs), objects: k.awaitQuorum(ctx)}
	if s.objects == nil {
		return ctx.Err()
	}
	for _, key := range s.keys() {
		if err := key.Check(); err != nil {
			return err
		}
	}
	listener, err := k.link.Listen(spec.Port)
	if err != nil {
		return err
	}
	handler := &httpapi.Handler{
		Version: version, RuntimeConfig: spec.ExtraArgs["runtime-config"], Store: k.store, Keys: s.keys(),
		ServiceAccountKey: spec.ServiceAccountKey, Kubelets: s.kubeletTransport(k.link.Dial),
	}
	handler.Unsynced = s.objects.Decrypt(store.Request{Kind: store.KindOf[*corev1.Secret]()}, handler.Keys) != nil
	if handler.Unsynced {
		ready = func() {}
	}
	defer live.Go(ctx, func(ctx context.Context) { s.serve(ctx, listener, handler) })()

	defer k.provider.advertise(s, nil)
	for announce := sync.OnceFunc(ready); ctx.Err() == nil; {
		link, relinked := k.link.Status()
		objects, changed := k.store()
		if link.Cut || objects == nil {
			link.Owned = nil
		}
		k.provider.advertise(s, link.Owned)
		announce()
		select {
		case <-relinked:
		case <-changed:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// keys returns the encryption keys, with Talos's names and in its order.
func (s *apiServer) keys() (keys store.Keyring) {
	if s.spec.SecretboxKey != "" {
		keys = append(keys, store.Key{Provider: "secretbox", Name: "key2", Value: s.spec.SecretboxKey})
	}
	if s.spec.AESCBCKey != "" {
		keys = append(keys, store.Key{Provider: "aescbc", Name: "key1", Value: s.spec.AESCBCKey})
	}
	return keys
}

// advertise records the addresses at which s answers, if that is news.
func (p *Provider) advertise(s *apiServer, addrs []netip.Addr) {
	moved := func(serving map[netip.AddrPort]*apiServer) map[netip.AddrPort]*apiServer {
		next := map[netip.AddrPort]*apiServer{}
		maps.Copy(next, serving)
		maps.DeleteFunc(next, func(_ netip.AddrPort, other *apiServer) bool { return other == s })
		for _, addr := range addrs {
			next[netip.AddrPortFrom(addr, s.spec.Port)] = s
		}
		return next
	}
	if serving := p.serving.Get(); !maps.Equal(serving, moved(serving)) {
		p.serving.Update(func(serving *map[netip.AddrPort]*apiServer) { *serving = moved(*serving) })
	}
}

// serve answers outside clients until ctx ends.
func (s *apiServer) serve(ctx context.Context, listener net.Listener, handler http.Handler) {
	https.Serve(ctx, listener, handler, s.roots, https.Lazy(func() (*pki.Pair, error) {
		return pki.Issue(s.spec.CA, pki.Request{CommonName: "kube-apiserver", Names: s.spec.Names, Server: true, Lifetime: pki.Year})
	}))
}

// kubeletTransport presents a certificate of the issuing authority. As on Talos,
// the kubelet's own is not checked.
func (s *apiServer) kubeletTransport(dial lan.DialFunc) http.RoundTripper {
	certificate := https.Lazy(func() (*pki.Pair, error) {
		return pki.Issue(s.spec.CA, pki.Request{
			CommonName: constants.KubernetesAPIServerKubeletClientCommonName, Organizations: []string{constants.KubernetesAdminCertOrganization},
			Client: true, Lifetime: pki.Year,
		})
	})
	return &http.Transport{
		DisableKeepAlives: true, TLSHandshakeTimeout: pace.KubeRequest,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, pace.KubeRequest)
			defer cancel()
			return dial(ctx, address)
		},
		TLSClientConfig: &tls.Config{
			InsecureSkipVerify: true, CurvePreferences: []tls.CurveID{tls.X25519},
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate() },
		},
	}
}
