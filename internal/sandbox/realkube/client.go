package realkube

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"k8s.io/client-go/util/connrotation"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

type client struct {
	kubernetes.Interface
	dynamic dynamic.Interface
	conns   *connrotation.Dialer
}

// Connect implements [backend.Kubernetes].
func (*Kubernetes) Connect(access backend.KubeAccess) (backend.KubeClient, error) {
	return Connect(access)
}

// Connect returns a client of a real API server. The transport is built by hand, since
// client-go's own would be cached for good and would honor the user's proxy.
func Connect(access backend.KubeAccess) (backend.KubeClient, error) {
	tlsConfig := &tls.Config{RootCAs: pki.Pool(access.TrustedCAs), MinVersion: tls.VersionTLS12}
	if access.Identity != nil {
		cert, err := pki.TLS(access.Identity)
		if err != nil {
			return nil, err
		}
		tlsConfig.Certificates = []tls.Certificate{cert}
	}
	c := &client{conns: connrotation.NewDialer(func(ctx context.Context, _, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, pace.KubeRequest)
		defer cancel()
		return access.Dial(ctx, address)
	})}
	var trips http.RoundTripper = &http.Transport{DialContext: c.conns.DialContext, TLSClientConfig: tlsConfig, ForceAttemptHTTP2: true}
	if access.Token != "" {
		trips = transport.NewBearerAuthRoundTripper(access.Token, trips)
	}

	config := &rest.Config{Host: "https://" + access.Server, QPS: -1, WarningHandler: rest.NoWarnings{}}
	httpClient := &http.Client{Transport: trips}
	var err error
	if c.Interface, err = kubernetes.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, httpClient); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *client) Close() { c.conns.CloseAll() }

func (c *client) Create(ctx context.Context, object *unstructured.Unstructured) error {
	kind := object.GroupVersionKind()
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	var served metav1.APIResourceList
	if err := c.Discovery().RESTClient().Get().AbsPath(root, object.GetAPIVersion()).Do(ctx).Into(&served); err != nil {
		return err
	}
	// A resource comes before its subresources, which may share its kind.
	for _, resource := range served.APIResources {
		if resource.Kind != kind.Kind {
			continue
		}
		namespace := ""
		if resource.Namespaced {
			namespace = cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)
		}
		_, err := c.dynamic.Resource(kind.GroupVersion().WithResource(resource.Name)).Namespace(namespace).
			Create(ctx, object, metav1.CreateOptions{FieldManager: "talos"})
		return err
	}
	return &meta.NoKindMatchError{GroupKind: kind.GroupKind()}
}

func (k *Kubernetes) dialBackstage(ctx context.Context, _ string) (net.Conn, error) {
	return lan.Loopback{}.Dial(ctx, k.backstage)
}
