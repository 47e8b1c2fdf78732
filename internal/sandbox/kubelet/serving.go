package kubelet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/https"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// servingRequest is a kubelet's latest request for a serving certificate.
type servingRequest struct {
	// name is empty once the request has come to nothing.
	name string
	key  []byte
	// next is when the kubelet makes another.
	next time.Time
}

// servingCertificate returns the source of the server's certificate. A kubelet signs its
// own unless it is to ask the cluster, and then no handshake succeeds until that has answered.
func (k *kubelet) servingCertificate() func() (*tls.Certificate, error) {
	if k.RequestServing {
		return k.grantedCertificate
	}
	return https.Lazy(func() (*pki.Pair, error) {
		ca, err := pki.NewAnonymousCA()
		if err != nil {
			return nil, err
		}
		return pki.Issue(ca, pki.Request{CommonName: k.Name, Names: []string{k.Name}, Server: true, Lifetime: pki.Year})
	})
}

func (k *kubelet) grantedCertificate() (*tls.Certificate, error) {
	cert, err := pki.TLS(k.host.Serving())
	if err != nil {
		return nil, fmt.Errorf("the kubelet has no serving certificate: %w", err)
	}
	return &cert, nil
}

// lacksServing reports whether the kubelet has yet to be granted a certificate for its name and address.
func (k *kubelet) lacksServing() bool {
	if !k.RequestServing {
		return false
	}
	cert, err := k.grantedCertificate()
	return err != nil || errors.Join(cert.Leaf.VerifyHostname(k.Name), cert.Leaf.VerifyHostname(k.Address.String())) != nil
}

// syncServing takes the request for a serving certificate one step further.
func (k *kubelet) syncServing(ctx context.Context) error {
	switch {
	case !k.lacksServing():
		return nil
	case time.Now().After(k.serving.next):
		return k.requestServing(ctx)
	case k.serving.name == "":
		return nil
	}
	csr, err := k.api.CertificatesV1().CertificateSigningRequests().Get(ctx, k.serving.name, metav1.GetOptions{})
	refused := func(c certificatesv1.CertificateSigningRequestCondition) bool {
		return c.Type == certificatesv1.CertificateDenied || c.Type == certificatesv1.CertificateFailed
	}
	switch {
	case apierrors.IsNotFound(err) || err == nil && slices.ContainsFunc(csr.Status.Conditions, refused):
		k.serving = servingRequest{next: time.Now().Add(pace.ServingRetry)}
	case err != nil:
		return err
	case len(csr.Status.Certificate) > 0:
		k.host.SaveServing(&pki.Pair{Crt: csr.Status.Certificate, Key: k.serving.key})
	}
	return nil
}

func (k *kubelet) requestServing(ctx context.Context) error {
	request, key, err := pki.NewCSR(nil, pki.Request{
		CommonName: "system:node:" + k.Name, Organizations: []string{"system:nodes"}, Names: []string{k.Name, k.Address.String()},
	})
	if err != nil {
		return err
	}
	csr, err := k.api.CertificatesV1().CertificateSigningRequests().Create(ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "csr-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    request,
			SignerName: certificatesv1.KubeletServingSignerName,
			Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageServerAuth},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("ask for a serving certificate: %w", err)
	}
	k.serving = servingRequest{name: csr.Name, key: key, next: time.Now().Add(pace.ServingWait)}
	return nil
}
