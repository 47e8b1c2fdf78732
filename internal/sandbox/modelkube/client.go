package modelkube

import (
	"bytes"
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/modelkube/store"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// client is a host's own way to the API. It implements [backend.KubeClient] and
// [backend.Heartbeater].
type client struct {
	kubernetes.Interface
	host   *Kubernetes
	access backend.KubeAccess
	// latency differs among the clients of one host, which often wake together.
	latency time.Duration
	route   atomic.Pointer[route]
}

// route is a connection that an API server has accepted.
type route struct {
	at     netip.AddrPort
	server *apiServer
	user   string
}

var errConnectionLost = errors.New("the connection to the API server was lost")

// Connect implements [backend.Kubernetes].
func (k *Kubernetes) Connect(access backend.KubeAccess) (backend.KubeClient, error) {
	latency := k.seed.For(access.Server, access.Identity == nil).Jitter(pace.Latency)
	return &client{Interface: unmodelled(), host: k, access: access, latency: latency}, nil
}

func (*client) Close() {}

func (c *client) Latency() time.Duration { return c.latency }

// look reports whether r works, which a nil one does not. wait returns once that
// may have changed, or with ctx's error.
func (c *client) look(r *route) (works bool, wait func(context.Context) error) {
	serving, moved := c.host.provider.serving.Watch()
	link, relinked := c.host.link.Status()
	return r != nil && serving[r.at] == r.server && !link.Cut, func(ctx context.Context) error {
		select {
		case <-moved:
		case <-relinked:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

// reach returns a route that works. While there is none it waits for the cluster
// to change, which spares its callers their retries.
func (c *client) reach(ctx context.Context) (*route, error) {
	if r := c.route.Load(); r != nil {
		if works, _ := c.look(r); works {
			return r, ctx.Err()
		}
	}
	for {
		if err := live.Sleep(ctx, c.latency); err != nil {
			return nil, err
		}
		_, wait := c.look(nil)
		r, err := c.dial(ctx)
		if err == nil {
			if r.user, err = r.server.authenticate(c.access); err != nil {
				return nil, err
			}
			c.route.Store(r)
			return r, nil
		}
		if wait(ctx) != nil {
			return nil, fmt.Errorf("reach %s: %w", c.access.Server, err)
		}
	}
}

// dial lets the network pick an API server.
func (c *client) dial(ctx context.Context) (*route, error) {
	if len(c.host.provider.serving.Get()) == 0 {
		return nil, errors.New("no API server answers")
	}
	conn, err := c.access.Dial(ctx, c.access.Server)
	if err != nil {
		return nil, err
	}
	at, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // no server has the zero address
	_ = conn.Close()
	server := c.host.provider.serving.Get()[at]
	if server == nil {
		return nil, fmt.Errorf("%s does not answer", at)
	}
	return &route{at: at, server: server}, nil
}

// awaitLoss returns once r has failed, or ctx has ended.
func (c *client) awaitLoss(ctx context.Context, r *route) error {
	for {
		works, wait := c.look(r)
		if !works {
			return errConnectionLost
		}
		if err := wait(ctx); err != nil {
			return err
		}
	}
}

func (c *client) KeepAlive(ctx context.Context, node string) error {
	r := c.route.Load()
	if r == nil {
		return errConnectionLost
	}
	defer r.server.objects.KeepAlive(node)()
	return c.awaitLoss(ctx, r)
}

// authenticate makes the checks of a TLS handshake and of the API server, and
// returns the client's name.
func (s *apiServer) authenticate(access backend.KubeAccess) (user string, err error) {
	if !bytes.Contains(access.TrustedCAs, s.spec.CA.Crt) {
		return "", x509.UnknownAuthorityError{}
	}
	unauthorized := apierrors.NewUnauthorized("Unauthorized")
	if access.Identity == nil {
		id, want, _ := strings.Cut(access.Token, ".")
		found, _ := s.objects.Get(store.KindOf[*corev1.Secret](), metav1.NamespaceSystem, "bootstrap-token-"+id)
		if secret, ok := found.(*corev1.Secret); !ok || string(secret.Data["token-secret"]) != want {
			return "", unauthorized
		}
		return "system:bootstrap:" + id, nil
	}

	block, _ := pem.Decode(access.Identity.Crt)
	if block == nil {
		return "", unauthorized
	}
	cert, err := x509.ParseCertificate(block.Bytes)
	if err == nil {
		_, err = cert.Verify(x509.VerifyOptions{Roots: s.roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	}
	if err != nil {
		return "", unauthorized
	}
	return cert.Subject.CommonName, nil
}

func (c *client) Create(ctx context.Context, manifest *unstructured.Unstructured) error {
	r, err := c.reach(ctx)
	if err != nil {
		return err
	}
	req := store.Request{Kind: r.server.objects.Kind(manifest.GroupVersionKind()), Manager: "talos"}
	if req.Kind == nil {
		return &meta.NoKindMatchError{GroupKind: manifest.GroupVersionKind().GroupKind()}
	}
	if req.Kind.Namespaced {
		req.Namespace = cmp.Or(manifest.GetNamespace(), metav1.NamespaceDefault)
	}
	object, err := req.Kind.From(manifest)
	if err == nil {
		object, err = r.server.objects.Create(req, object)
	}
	if err == nil {
		err = r.server.objects.Encrypt(object, r.server.keys())
	}
	return err
}
