package autoscaler

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/env"
)

const (
	// authoritySecret is a name that no cluster's Secret can have.
	authoritySecret = env.AutoscalerSecret

	caCertKey, caKeyKey = "ca.crt", "ca.key"
)

// authority keeps the CA and the server's certificate in a Secret that the replicas share.
type authority struct {
	client client.Client
	secret client.ObjectKey
	// address is where clients find the server, and host the part that they verify.
	address, host string

	serving atomic.Pointer[tls.Config]
}

func newAuthority(e *env.Env, bound net.Addr) (a *authority, err error) {
	a = &authority{client: e.Client, secret: client.ObjectKey{Namespace: e.Namespace, Name: authoritySecret}, address: advertised(e, bound)}
	if a.host, _, err = net.SplitHostPort(a.address); err != nil || a.host == "" {
		return nil, fmt.Errorf("the address for autoscalers is HOST:PORT, not %q", a.address)
	}
	return a, nil
}

// load renews what is due, takes it into use, and returns the CA.
func (a *authority) load(ctx context.Context) (ca pair, err error) {
	var own pair
	// Of replicas that write at once, all but one read again.
	err = retry.OnError(retry.DefaultRetry, func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }, func() error {
		s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.secret.Namespace, Name: a.secret.Name}}
		if err := a.client.Get(ctx, a.secret, s); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil && s.Labels[v1alpha1.ManagedByLabel] != v1alpha1.ManagedBy {
			return errors.New("it is not Lemnos's, which needs that name: rename it")
		}
		before := s.DeepCopy()
		if ca, own, err = a.renewed(s, time.Now()); err != nil {
			return err
		}
		metav1.SetMetaDataLabel(&s.ObjectMeta, v1alpha1.ManagedByLabel, v1alpha1.ManagedBy)
		s.Data = map[string][]byte{caCertKey: ca.cert, caKeyKey: ca.key, corev1.TLSCertKey: own.cert, corev1.TLSPrivateKeyKey: own.key}
		return save(ctx, a.client, before, s)
	})
	if err != nil {
		return pair{}, fmt.Errorf("keep the Secret %s: %w", a.secret, err)
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(ca.cert)
	a.serving.Store(&tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{*own.parse()}, SessionTicketsDisabled: true,
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
	})
	return ca, nil
}

func (a *authority) renewed(s *corev1.Secret, now time.Time) (ca, own pair, err error) {
	ca, own = pair{s.Data[caCertKey], s.Data[caKeyKey]}, tlsPair(s)
	if former := ca.parse(); former == nil || !ca.isCurrent(former, now) {
		if ca, err = newCA(former, now); err != nil {
			return ca, own, err
		}
	}
	if signer := ca.parse(); !own.isCurrent(signer, now) || own.parse().Leaf.VerifyHostname(a.host) != nil {
		own, err = newServerPair(signer, a.host, now)
	}
	return ca, own, err
}

func (a *authority) serverConfig(*tls.ClientHelloInfo) (*tls.Config, error) {
	if config := a.serving.Load(); config != nil {
		return config, nil
	}
	return nil, errors.New("the server has no certificate yet")
}

func tlsPair(s *corev1.Secret) pair {
	return pair{s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey]}
}

// save writes a Secret if it has changed, unless another has done so since it was read.
func save(ctx context.Context, c client.Client, before, s *corev1.Secret) error {
	switch {
	case s.ResourceVersion == "":
		return c.Create(ctx, s)
	case equality.Semantic.DeepEqual(before, s):
		return nil
	}
	return c.Update(ctx, s)
}
