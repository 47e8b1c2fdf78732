package hub

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator/certs"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/trust"
	"lemnos.dev/lemnos/internal/signing"
)

const (
	// keyPoll is how often the two Secrets are read. The manager watches none.
	keyPoll = 3 * time.Second
	// A CA is replaced when it has caSpare left, and every cluster is then enrolled anew.
	caLife, caSpare = 10 * 365 * 24 * time.Hour, 365 * 24 * time.Hour
)

// keys are the hub's CA and management's signing keys, as they were last read.
type keys struct {
	ca      tls.Certificate
	caPEM   []byte
	serving *tls.Config
	ring    signing.Ring
}

// loadKeys takes what has changed into use, and has every cluster looked at.
func (h *hub) loadKeys(ctx context.Context) error {
	ring, err := trust.Ring(ctx, h.Env)
	// Damaged keys trust nothing, and each ClusterPack says so.
	if _, damaged := errors.AsType[*condition.State](err); err != nil && !damaged {
		return err
	}
	next := &keys{ring: ring}
	if next.ca, next.caPEM, err = h.keepCA(ctx); err != nil {
		return fmt.Errorf("keep the Secret %s/%s: %w", h.Namespace, env.AgentSecret, err)
	}
	if was := h.keys.Load(); was != nil && bytes.Equal(was.caPEM, next.caPEM) && was.ring.SignerID() == ring.SignerID() && bytes.Equal(was.ring.Trusted().PEM(), ring.Trusted().PEM()) {
		return nil
	}
	if next.serving, err = serverConfig(&next.ca); err != nil {
		return fmt.Errorf("issue the hub's certificate: %w", err)
	}
	h.keys.Store(next)
	all := h.everyCluster(ctx, nil)
	h.enrolments.wake(all...)
	h.reports.wake(all...)
	return nil
}

func (h *hub) keepCA(ctx context.Context) (ca tls.Certificate, caPEM []byte, err error) {
	s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: h.Namespace, Name: env.AgentSecret, Labels: map[string]string{v1alpha1.ManagedByLabel: v1alpha1.ManagedBy}}}
	stored := &corev1.Secret{}
	if err := h.Client.Get(ctx, client.ObjectKeyFromObject(s), stored); client.IgnoreNotFound(err) != nil {
		return ca, nil, err
	} else if err == nil && stored.Labels[v1alpha1.ManagedByLabel] != v1alpha1.ManagedBy {
		return ca, nil, errors.New("it is not Lemnos's, which needs that name: rename it")
	}
	if ca, err = pairIn(stored); err == nil && ca.Leaf.IsCA && time.Until(ca.Leaf.NotAfter) > caSpare {
		return ca, stored.Data[corev1.TLSCertKey], nil
	}
	s.ResourceVersion = stored.ResourceVersion
	if err := h.issueInto(ctx, s, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "Lemnos agent CA"}, NotAfter: time.Now().Add(caLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}); err != nil {
		return ca, nil, err
	}
	ca, err = pairIn(s)
	return ca, s.Data[corev1.TLSCertKey], err
}

func pairIn(s *corev1.Secret) (tls.Certificate, error) {
	return tls.X509KeyPair(s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey])
}

// issueInto writes a Secret with a new key and certificate, unless another has written it since it was read.
func (h *hub) issueInto(ctx context.Context, s *corev1.Secret, ca *tls.Certificate, template *x509.Certificate) error {
	cert, key, err := certs.Sign(template, nil, ca, time.Now())
	if err != nil {
		return err
	}
	if s.Data = map[string][]byte{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key}; s.ResourceVersion == "" {
		return h.Client.Create(ctx, s)
	}
	return h.Client.Update(ctx, s)
}

// serverConfig has a certificate that lasts as long as the CA. Its key is nowhere but beside the CA's, in memory.
func serverConfig(ca *tls.Certificate) (*tls.Config, error) {
	cert, key, err := certs.Sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: protocol.ServerName}, DNSNames: []string{protocol.ServerName}, NotAfter: ca.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, nil, ca, time.Now())
	if err != nil {
		return nil, err
	}
	own, err := tls.X509KeyPair(cert, key)
	clients := x509.NewCertPool()
	clients.AddCert(ca.Leaf)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{own}, SessionTicketsDisabled: true,
		ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
	}, err
}
