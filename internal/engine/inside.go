package engine

import (
	"context"
	"net"
	"net/netip"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/pack/install"
	"lemnos.dev/lemnos/internal/secrets"
)

// Inside reaches a cluster's journal and its Nodes, and no machine.
type Inside struct {
	// Journal is empty until it is loaded.
	Journal *journal.Book

	kubernetes *kube.Client
}

// Enter contacts nothing. It does with a spec that could be read only in part, since
// the journal's copy knows the control planes too, and takes the addresses of further ones.
func Enter(c *cluster.Cluster, bundle *secrets.Bundle, local journal.Local, further ...netip.Addr) (*Inside, error) {
	stored, err := local.Read()
	if err != nil {
		return nil, err
	}
	var hosts []string
	add := func(address netip.Addr) {
		if host := "https://" + netip.AddrPortFrom(address, 6443).String(); address.IsValid() && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	for _, m := range stored.Current.Machines {
		if m.ControlPlane {
			add(m.Address)
		}
	}
	for _, n := range c.ControlPlanes() {
		add(n.Address)
	}
	for _, address := range further {
		add(address)
	}
	if c.Endpoint != nil {
		hosts = append(hosts, c.Endpoint.String())
	}
	kubernetes, err := kube.New(hosts, new(net.Dialer).DialContext, kubernetesAuthority(bundle, wallClock{}))
	if err != nil {
		return nil, err
	}
	return &Inside{journal.NewBook(local, kubernetes.Journal()), kubernetes}, nil
}

// EnterProvided is Enter for a control plane that is hosted or external. With no
// access, it is a cluster that does not answer.
func EnterProvided(access *KubernetesAccess, local journal.Local) (in *Inside, err error) {
	kubernetes := &kube.Client{}
	if access != nil {
		if kubernetes, err = kube.FromConfig(access.Config()); err != nil {
			return nil, err
		}
	}
	return &Inside{journal.NewBook(local, kubernetes.Journal()), kubernetes}, nil
}

// EnterOwn is for the cluster that a program runs in, which has no journal.
func EnterOwn(config *rest.Config) (*Inside, error) {
	kubernetes, err := kube.FromConfig(config)
	return &Inside{kubernetes: kubernetes}, err
}

// RBAC is the roles and bindings of a cluster.
type RBAC = kube.RBAC

// RBAC returns the cluster as access governance needs it.
func (in *Inside) RBAC() RBAC { return in.kubernetes.RBAC() }

// Close ends its connections.
func (in *Inside) Close() { in.kubernetes.Close() }

// Packs returns the cluster as the installer of packs needs it.
func (in *Inside) Packs() install.Cluster { return in.kubernetes.Packs() }

// Nodes reads them all.
func (in *Inside) Nodes(ctx context.Context) facts.Kubernetes {
	return in.kubernetes.Look(ctx, facts.KubernetesScope{Worker: true})
}

// IsDrained reports whether a Node is seen to have nothing left that a drain would move.
func (in *Inside) IsDrained(ctx context.Context, node string) bool {
	k := in.kubernetes.Look(ctx, facts.KubernetesScope{Node: node, Worker: true, Drain: node})
	return k.Reachable && len(k.Pods)+len(k.Volumes) == 0
}

// SetProviderID gives a Node the ID that it lacks.
func (in *Inside) SetProviderID(ctx context.Context, node, id string) error {
	return in.kubernetes.SetProviderID(ctx, node, id)
}

// DeleteNode is for one whose machine is known not to exist.
func (in *Inside) DeleteNode(ctx context.Context, node string) error {
	return in.kubernetes.Do(ctx, call.DeleteNode{Node: node})
}

// ControlPlane reads what the workers of a provided one must agree with.
func (in *Inside) ControlPlane(ctx context.Context) (facts.ControlPlane, error) {
	return in.kubernetes.ControlPlane(ctx)
}

// Keep creates an object, and with update also puts right the fields in which it differs.
func (in *Inside) Keep(ctx context.Context, object runtime.Object, update bool) error {
	return in.kubernetes.Keep(ctx, object, update)
}

// Drop deletes an object, if it exists and has the labels of the one that is given.
func (in *Inside) Drop(ctx context.Context, object runtime.Object) error {
	return in.kubernetes.Drop(ctx, object)
}

// PackResources names the objects in the records of all packs, by resource.
func (in *Inside) PackResources(ctx context.Context) (map[schema.GroupResource][]string, error) {
	return in.kubernetes.PackResources(ctx)
}

// OpenRequests lists the kubelets' requests for a certificate that nobody has decided on.
func (in *Inside) OpenRequests(ctx context.Context) ([]certificatesv1.CertificateSigningRequest, error) {
	return in.kubernetes.OpenRequests(ctx)
}

// Approve approves one of those.
func (in *Inside) Approve(ctx context.Context, request *certificatesv1.CertificateSigningRequest, why string) error {
	return in.kubernetes.Approve(ctx, request, why)
}

// WatchAsks calls asked whenever a kubelet or an executor may have asked for something, until ctx ends.
func (a *KubernetesAccess) WatchAsks(ctx context.Context, asked func()) {
	// One that cannot be used fails every look too.
	if kubernetes, err := kube.FromConfig(a.Config()); err == nil {
		defer kubernetes.Close()
		kubernetes.WatchAsks(ctx, asked)
	}
}

// Record reads a cluster's journal and, unless change is nil, changes it. After
// journal.ErrNotShared, only the journal's copy has been read or changed.
func (in *Inside) Record(ctx context.Context, change func(*journal.Journal)) (journal.Journal, error) {
	err := in.Journal.Load(ctx, change == nil)
	if err == nil && change != nil {
		err = in.Journal.Update(ctx, true, change)
	}
	return in.Journal.Current(), err
}
