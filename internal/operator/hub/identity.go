package hub

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	grpcpeer "google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/api/v1alpha1"
)

const identityScheme = "lemnos-agent"

// identity is all that the hub believes of a caller.
type identity struct {
	cluster   types.NamespacedName
	uid       types.UID
	enrolment string
}

// identityOf returns the one that a cluster's agent must have.
func identityOf(tc *v1alpha1.TalosCluster) identity {
	return identity{types.NamespacedName{Namespace: tc.Namespace, Name: tc.Name}, tc.UID, enrolmentOf(tc).ID}
}

func enrolmentOf(tc *v1alpha1.TalosCluster) v1alpha1.AgentEnrolment {
	if tc.Status.Agent == nil {
		return v1alpha1.AgentEnrolment{}
	}
	return tc.Status.Agent.Enrolment
}

// reenrolment stands for a value of the annotation that has yet to have its effect, or is empty.
func reenrolment(tc *v1alpha1.TalosCluster) string {
	value := tc.Annotations[v1alpha1.ReenrolAnnotation]
	if mark := fmt.Sprintf("%.8x", sha256.Sum256([]byte(value))); value != "" && mark != enrolmentOf(tc).Reenrolled {
		return mark
	}
	return ""
}

func (id identity) template(life time.Duration) *x509.Certificate {
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: "Lemnos agent"}, NotAfter: time.Now().Add(life),
		URIs:     []*url.URL{{Scheme: identityScheme, Path: path.Join("/", id.cluster.Namespace, id.cluster.Name, string(id.uid), id.enrolment)}},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
}

// identityIn is zero for a certificate that is no agent's.
func identityIn(cert *x509.Certificate) identity {
	if len(cert.URIs) != 1 || cert.URIs[0].Scheme != identityScheme {
		return identity{}
	}
	parts := strings.Split(cert.URIs[0].Path, "/")
	if len(parts) != 5 {
		return identity{}
	}
	return identity{types.NamespacedName{Namespace: parts[1], Name: parts[2]}, types.UID(parts[3]), parts[4]}
}

// caller has what is needed of a certificate that the handshake has verified.
type caller struct {
	identity

	issuer  *x509.Certificate
	expires time.Time
}

func callerOf(ctx context.Context) (caller, error) {
	if p, ok := grpcpeer.FromContext(ctx); ok {
		if info, _ := p.AuthInfo.(credentials.TLSInfo); len(info.State.VerifiedChains) > 0 {
			chain := info.State.VerifiedChains[0]
			if id := identityIn(chain[0]); id.enrolment != "" {
				return caller{id, chain[len(chain)-1], chain[0].NotAfter}, nil
			}
		}
	}
	return caller{}, status.Error(codes.Unauthenticated, "the certificate is not an agent's")
}

// admit takes a cluster that is empty if there is none.
func (c caller) admit(tc *v1alpha1.TalosCluster, k *keys) error {
	switch {
	case tc.UID != c.uid || tc.DeletionTimestamp != nil:
		return status.Errorf(codes.PermissionDenied, "the TalosCluster %s of this certificate has been deleted", c.cluster)
	case identityOf(tc) != c.identity || reenrolment(tc) != "" || !c.issuer.Equal(k.ca.Leaf):
		return status.Error(codes.PermissionDenied, "the certificate has been revoked")
	}
	return nil
}
