package kubelet

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// identity returns the saved client certificate. It asks for a new one if that
// is for another name or from an authority that is no longer trusted.
func (k *kubelet) identity(ctx context.Context) (*pki.Pair, error) {
	if k.verified != nil {
		return k.verified, nil
	}
	user := "system:node:" + k.Name
	saved := k.host.Identity()
	if cert, err := pki.TLS(saved); err == nil && cert.Leaf.Subject.CommonName == user {
		trust := x509.VerifyOptions{Roots: pki.Pool(k.TrustedCAs), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}
		if _, err := cert.Leaf.Verify(trust); err == nil {
			k.verified = saved
			return saved, nil
		}
	}

	if k.request == nil {
		var err error
		if k.request, k.key, err = pki.NewCSR(nil, pki.Request{CommonName: user, Organizations: []string{"system:nodes"}}); err != nil {
			return nil, err
		}
	}
	cert, err := k.requestCertificate(ctx, k.request)
	if err != nil {
		return nil, err
	}
	k.verified = &pki.Pair{Crt: cert, Key: k.key}
	k.host.SaveIdentity(k.verified)
	return k.verified, nil
}

func (k *kubelet) requestCertificate(ctx context.Context, request []byte) ([]byte, error) {
	api, err := k.host.Connect(nil, k.BootstrapToken)
	if err != nil {
		return nil, err
	}
	defer api.Close()
	ctx, cancel := context.WithTimeout(ctx, pace.KubeRequest)
	defer cancel()

	requests := api.CertificatesV1().CertificateSigningRequests()
	csr, err := requests.Create(ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "csr-"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    request,
			SignerName: certificatesv1.KubeAPIServerClientKubeletSignerName,
			Usages:     []certificatesv1.KeyUsage{certificatesv1.UsageDigitalSignature, certificatesv1.UsageClientAuth},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	updates, err := requests.Watch(ctx, metav1.SingleObject(csr.ObjectMeta))
	if err != nil {
		return nil, err
	}
	defer updates.Stop()
	for {
		select {
		case event, open := <-updates.ResultChan():
			if !open {
				return nil, errors.New("the signing request is still pending")
			}
			if csr, ok := event.Object.(*certificatesv1.CertificateSigningRequest); ok && len(csr.Status.Certificate) > 0 {
				return csr.Status.Certificate, nil
			}
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the signing request: %w", ctx.Err())
		}
	}
}
