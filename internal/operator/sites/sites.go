// Package sites opens the backends of VMs, on the terms of their Locations.
//
// An endpoint comes only from a Location. A Location's credentials go only with its own
// account, and a pool's are read only from the pool's namespace.
package sites

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/azure"
	"lemnos.dev/lemnos/internal/backend/hetzner"
	"lemnos.dev/lemnos/internal/backend/kubevirt"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/secrets"
)

// keptOpen is how many backends keep their connections and tokens.
const keptOpen = 256

// Opener is safe for concurrent use.
type Opener struct {
	*env.Env

	open *lru.Cache
}

// NewOpener returns one with nothing open.
func NewOpener(e *env.Env) *Opener { return &Opener{e, lru.New(keptOpen)} }

// OwnerOf returns the mark of a cluster's machines. A tenant chooses its cluster's
// secrets, and so they alone must not decide it.
func OwnerOf(tc *v1alpha1.TalosCluster, bundle *secrets.Bundle) backend.Owner {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", tc.Namespace, tc.Name, bundle.ClusterID()))
	return backend.Owner{ID: fmt.Sprintf("%x", sum[:16]), Namespace: tc.Namespace, Cluster: tc.Name}
}

// Site is an open backend.
type Site struct {
	backend.Backend

	// Location is nil for Hosts.
	Location *v1alpha1.Location
}

// Open returns the site of a source. It does so for any namespace, so that a cluster
// can still find and delete what it has there; Permit says what it may make. An error is a
// *condition.State if it is somebody's to put right.
func (o *Opener) Open(ctx context.Context, owner backend.Owner, source v1alpha1.MachineSource) (*Site, error) {
	site := &Site{Location: &v1alpha1.Location{}}
	if err := o.Cache.Get(ctx, client.ObjectKey{Name: source.Location()}, site.Location); apierrors.IsNotFound(err) {
		return nil, condition.Waiting(v1alpha1.ReasonReferenceMissing, "There is no Location %s.", source.Location())
	} else if err != nil {
		return nil, fmt.Errorf("read the Location %s: %w", source.Location(), err)
	}
	spec := site.Location.Spec
	if spec.Backend() != source.Backend() {
		return nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "The Location %s is for %s, and not for %s.", source.Location(), spec.Backend(), source.Backend())
	}
	if spec.KubeVirt != nil {
		site.Backend = kubevirt.New(owner, *spec.KubeVirt, o.Client, v1alpha1.TenantNamespace(owner.Cluster))
		return site, nil
	}

	namespace := owner.Namespace
	if source.Account() == nil {
		source, namespace = accountOf(spec), o.Namespace
	} else if err := o.CheckSecret(ctx, namespace, source.Account().SecretRef.Name); err != nil {
		return nil, err
	}
	if source.Account() == nil {
		return nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "The Location %s has no account, so give the pool one of your own.", site.Location.Name)
	}
	secret, err := credentials(ctx, o.Client, namespace, source.Account())
	if err == nil {
		site.Backend, err = o.cloud(owner, spec, source, secret)
	}
	return site, err
}

// accountOf returns a source that has nothing but a Location's account.
func accountOf(spec v1alpha1.LocationSpec) (source v1alpha1.MachineSource) {
	if spec.Hetzner != nil {
		source.Hetzner = &v1alpha1.HetznerSource{Account: spec.Hetzner.Account}
	} else if spec.Azure != nil {
		source.Azure = &v1alpha1.AzureSource{Account: spec.Azure.Account}
	}
	return source
}

func credentials(ctx context.Context, from client.Reader, namespace string, account *v1alpha1.Account) (map[string][]byte, error) {
	var secret corev1.Secret
	if err := from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: account.SecretRef.Name}, &secret); apierrors.IsNotFound(err) {
		return nil, condition.Waiting(v1alpha1.ReasonReferenceMissing, "The account's Secret %s is not in the namespace %s.", account.SecretRef.Name, namespace)
	} else if err != nil {
		return nil, fmt.Errorf("read the Secret %s: %w", account.SecretRef.Name, err)
	}
	return secret.Data, nil
}

func (o *Opener) cloud(owner backend.Owner, spec v1alpha1.LocationSpec, source v1alpha1.MachineSource, secret map[string][]byte) (backend.Backend, error) {
	text, err := json.Marshal([]any{owner, spec, source, secret})
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(text)
	if known, ok := o.open.Get(key); ok {
		b, _ := known.(backend.Backend)
		return b, nil
	}
	b, err := connect(owner, spec, source, secret)
	if err == nil {
		o.open.Add(key, b)
	}
	return b, err
}

func connect(owner backend.Owner, spec v1alpha1.LocationSpec, source v1alpha1.MachineSource, secret map[string][]byte) (backend.Backend, error) {
	if spec.Hetzner != nil {
		return hetzner.New(owner, *spec.Hetzner, *source.Hetzner.Account, secret)
	}
	return azure.New(owner, *spec.Azure, *source.Azure.Account, secret)
}

// IsOpenTo says why a namespace may make nothing at the site, if it may not.
func (s *Site) IsOpenTo(namespace string) error {
	if l := s.Location; l != nil && !slices.Contains(l.Spec.Namespaces, namespace) && !slices.Contains(l.Spec.Namespaces, "*") {
		return condition.Stalled(v1alpha1.ReasonNotAllowed, "The Location %s is not open to the namespace %s. Ask its administrator.", l.Name, namespace)
	}
	return nil
}

// Permit returns how many more machines from a source a namespace may make. With none, the error says why.
func (s *Site) Permit(namespace string, source v1alpha1.MachineSource, rosters []v1alpha1.Roster, want int) (int, error) {
	if err := s.IsOpenTo(namespace); err != nil {
		return 0, err
	} else if s.Location == nil || source.Account() != nil {
		return want, nil
	}
	name, limits := s.Location.Name, s.Location.Spec.Limits
	if limits.Types != nil && !slices.Contains(limits.Types, source.Type()) {
		return 0, condition.Stalled(v1alpha1.ReasonNotAllowed, "The Location %s has only the types %v.", name, limits.Types)
	}
	if most := limits.MachinesPerNamespace; most != nil {
		if want = min(want, int(*most)-used(rosters, name, namespace)); want <= 0 {
			return 0, condition.Waiting(v1alpha1.ReasonQuotaExceeded, "The Location %s allows a namespace %d machines.", name, *most)
		}
	}
	if most := limits.Machines; most != nil {
		if want = min(want, int(*most)-used(rosters, name, "")); want <= 0 {
			return 0, condition.Waiting(v1alpha1.ReasonQuotaExceeded, "The Location %s allows %d machines in all.", name, *most)
		}
	}
	return want, nil
}

// used counts the machines that may exist in a Location's own account, of one namespace or of all.
func used(rosters []v1alpha1.Roster, location, namespace string) (n int) {
	for i := range rosters {
		r := &rosters[i]
		for _, m := range r.Machines {
			if site := r.Site(m.Site); m.RequestedAt != nil && site != nil && site.Source.Location() == location && site.Source.Account() == nil && (namespace == "" || namespace == r.Namespace) {
				n++
			}
		}
	}
	return n
}

var reasons = map[error]string{
	backend.ErrNoCapacity: v1alpha1.ReasonNoCapacity, backend.ErrQuota: v1alpha1.ReasonQuotaExceeded, backend.ErrCredentials: v1alpha1.ReasonCredentialsRefused,
	backend.ErrNoImage: v1alpha1.ReasonImageMissing, backend.ErrNameTaken: v1alpha1.ReasonNameTaken, backend.ErrInvalid: v1alpha1.ReasonInvalidSpec,
}

// ReasonOf names a site's error. It is ReasonError if the call may have taken effect.
func ReasonOf(err error) string {
	for kind, reason := range reasons {
		if errors.Is(err, kind) {
			return reason
		}
	}
	if state, ok := errors.AsType[*condition.State](err); ok {
		return state.Reason
	} else if errors.As(err, new(*backend.RateLimitError)) {
		return v1alpha1.ReasonRateLimited
	}
	return v1alpha1.ReasonError
}
