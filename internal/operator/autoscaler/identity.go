package autoscaler

import (
	"context"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// identity is one TalosCluster, and no later one of its name.
type identity struct {
	types.NamespacedName

	uid types.UID
}

func identityOf(tc *v1alpha1.TalosCluster) identity {
	return identity{types.NamespacedName{Namespace: tc.Namespace, Name: tc.Name}, tc.UID}
}

const identityScheme, identityHost = "lemnos", "autoscaler"

// uri is how a certificate has it.
func (id identity) uri() *url.URL {
	return &url.URL{Scheme: identityScheme, Host: identityHost, Path: "/" + id.Namespace + "/" + id.Name + "/" + string(id.uid)}
}

// identify reads the caller's verified certificate.
func identify(ctx context.Context) (identity, error) {
	if p, ok := peer.FromContext(ctx); ok {
		info, _ := p.AuthInfo.(credentials.TLSInfo)
		if chains := info.State.VerifiedChains; len(chains) > 0 && len(chains[0][0].URIs) == 1 {
			uri := chains[0][0].URIs[0]
			if parts := strings.Split(uri.Path, "/"); uri.Scheme == identityScheme && uri.Host == identityHost && len(parts) == 4 {
				return identity{types.NamespacedName{Namespace: parts[1], Name: parts[2]}, types.UID(parts[3])}, nil
			}
		}
	}
	return identity{}, status.Error(codes.Unauthenticated, "the client certificate names no cluster")
}
