// Package kamaji stands in for Kamaji in a management cluster: the kind TenantControlPlane,
// its webhooks, and the controller that gives each one a Deployment, a Service and Secrets.
//
// The Deployment's additional containers run in its pods. Its control plane containers are
// simulated there, and their real programs run beside the cluster, over an etcd of their own.
package kamaji

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"lemnos.dev/lemnos/internal/sandbox/crd"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/node"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
)

var resource = schema.GroupVersionResource{Group: "kamaji.clastix.io", Version: "v1alpha1", Resource: "tenantcontrolplanes"}

const (
	kind = "TenantControlPlane"
	// NameLabel has the name of the TenantControlPlane on all that belongs to it.
	NameLabel = "kamaji.clastix.io/name"
)

// Options describe the stand-in.
type Options struct {
	// Admin reaches the cluster, whose API server reaches a port of Webhook.
	Admin   *rest.Config
	Webhook *lan.Link
	// CRDs is a directory with the upstream CRD, or empty for one without a schema.
	CRDs string
	// Dir gets the tenants' data and logs. Start empties it.
	Dir      string
	Programs realkube.Programs
	Site     *node.Site
	Log      *slog.Logger
}

// Kamaji is the running stand-in. Its methods are safe for concurrent use.
type Kamaji struct {
	options Options
	objects dynamic.NamespaceableResourceInterface
	core    kubernetes.Interface

	ctx  context.Context
	stop context.CancelFunc
	work sync.WaitGroup

	mu      sync.Mutex
	tenants map[types.NamespacedName]*Tenant
}

// Start returns once a TenantControlPlane can be made. ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Kamaji, error) {
	k := &Kamaji{options: options, tenants: map[types.NamespacedName]*Tenant{}}
	k.ctx, k.stop = context.WithCancel(context.Background())
	if err := k.start(ctx); err != nil {
		k.Close()
		return nil, fmt.Errorf("install Kamaji: %w", err)
	}
	return k, nil
}

func (k *Kamaji) start(ctx context.Context) error {
	o := k.options
	api, err := dynamic.NewForConfig(o.Admin)
	if err != nil {
		return err
	}
	k.objects = api.Resource(resource)
	if k.core, err = kubernetes.NewForConfig(o.Admin); err != nil {
		return err
	}
	if err := os.RemoveAll(o.Dir); err != nil {
		return err
	}
	// The webhooks come first, so that a client which waits for the kind is not ahead of them.
	if err := k.installWebhooks(ctx); err != nil {
		return err
	}
	if err := crd.Install(ctx, api, k.core.Discovery(), crd.Kind{GroupVersionResource: resource, Name: kind, Scope: "Namespaced", Status: true, Upstream: o.CRDs}); err != nil {
		return err
	}
	if err := k.awaitWebhooks(ctx); err != nil {
		return err
	}

	parts := informers.NewSharedInformerFactoryWithOptions(k.core, 0, informers.WithTweakListOptions(func(o *metav1.ListOptions) { o.LabelSelector = NameLabel }))
	return errors.Join(
		k.watch(dynamicinformer.NewFilteredDynamicInformer(api, resource, metav1.NamespaceAll, 0, nil, nil).Informer(), k.admit),
		k.watch(parts.Apps().V1().Deployments().Informer(), k.wakeOwner),
		k.watch(parts.Core().V1().Pods().Informer(), k.wakeOwner),
		k.watch(parts.Core().V1().Secrets().Informer(), k.wakeOwner),
		k.watch(parts.Core().V1().Services().Informer(), k.wakeOwner),
	)
}

// Close stops every tenant's control plane.
func (k *Kamaji) Close() {
	k.mu.Lock()
	k.stop()
	k.mu.Unlock()
	k.work.Wait()
}

// Tenant returns the control plane of a TenantControlPlane, once that has an API server.
func (k *Kamaji) Tenant(namespace, name string) (*Tenant, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	t := k.tenants[types.NamespacedName{Namespace: namespace, Name: name}]
	if t == nil || t.running.Load() == nil {
		return nil, fmt.Errorf("no TenantControlPlane %s/%s runs", namespace, name)
	}
	return t, nil
}

func (k *Kamaji) watch(informer cache.SharedIndexInformer, changed func(metav1.Object)) error {
	handle := func(event any) {
		if missed, ok := event.(cache.DeletedFinalStateUnknown); ok {
			event = missed.Obj
		}
		if object, ok := event.(metav1.Object); ok {
			changed(object)
		}
	}
	if err := informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}); err != nil { // the cluster may be lost on purpose
		return err
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: handle, UpdateFunc: func(_, object any) { handle(object) }, DeleteFunc: handle,
	}); err != nil {
		return err
	}
	k.work.Go(func() { informer.RunWithContext(k.ctx) })
	return nil
}

// admit gives each name a goroutine, and tells that of changes.
func (k *Kamaji) admit(object metav1.Object) {
	key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ctx.Err() != nil {
		return
	}
	t := k.tenants[key]
	if t == nil {
		t = &Tenant{kamaji: k, key: key, log: k.options.Log.With("tenant", key), changed: make(chan struct{}, 1)}
		k.tenants[key] = t
		k.work.Go(func() { t.live(k.ctx) })
	}
	t.wake()
}

func (k *Kamaji) wakeOwner(part metav1.Object) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if t := k.tenants[types.NamespacedName{Namespace: part.GetNamespace(), Name: part.GetLabels()[NameLabel]}]; t != nil {
		t.wake()
	}
}
