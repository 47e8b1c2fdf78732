package guard

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/agent/protocol"
)

const (
	// What the cluster has said of a token holds for callerLife.
	callerLife, maxCallers = 30 * time.Second, 1024
	// reviewRate bounds what callers with new tokens can ask of the API server, in a second.
	reviewRate, reviewBurst = 20, 100
)

type caller struct {
	access.User

	// inspects is set for one who may ask about others.
	inspects bool
}

// callers has the cluster say who a token belongs to.
type callers struct {
	cluster kubernetes.Interface
	known   *cache.LRUExpireCache
	limiter *rate.Limiter
}

func newCallers(cluster kubernetes.Interface) *callers {
	return &callers{cluster, cache.NewLRUExpireCache(maxCallers), rate.NewLimiter(reviewRate, reviewBurst)}
}

func (c *callers) of(ctx context.Context) (caller, error) {
	token, ok := strings.CutPrefix(strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), ","), "Bearer ")
	if !ok || token == "" {
		return caller{}, status.Error(codes.Unauthenticated, `the call has no "authorization: Bearer TOKEN"`)
	}
	key := sha256.Sum256([]byte(token))
	cached, _ := c.known.Get(key)
	if found, ok := cached.(caller); ok {
		return found, nil
	} else if !c.limiter.Allow() {
		return caller{}, status.Errorf(codes.ResourceExhausted, "more than %d new tokens come in a second", reviewRate)
	}
	found, err := c.review(ctx, token)
	if err == nil {
		c.known.Add(key, found, callerLife)
	}
	return found, err
}

func (c *callers) review(ctx context.Context, token string) (caller, error) {
	ctx, cancel := context.WithTimeout(ctx, readTime)
	defer cancel()
	unavailable := status.Error(codes.Unavailable, "the cluster's API server does not say who the caller is")
	who, err := c.cluster.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{protocol.Audience}},
	}, metav1.CreateOptions{})
	if err != nil {
		return caller{}, unavailable
	} else if !who.Status.Authenticated || !slices.Contains(who.Status.Audiences, protocol.Audience) {
		return caller{}, status.Error(codes.Unauthenticated, "the cluster does not accept the token for the audience "+protocol.Audience)
	}
	user := who.Status.User
	may, err := c.cluster.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.Username, UID: user.UID, Groups: user.Groups,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "create", Group: authorizationv1.GroupName, Resource: "subjectaccessreviews"},
	}}, metav1.CreateOptions{})
	if err != nil {
		return caller{}, unavailable
	}
	return caller{access.User{Name: user.Username, Groups: user.Groups}, may.Status.Allowed}, nil
}
