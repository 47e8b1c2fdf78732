package kamaji

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/plane"
)

const (
	finalizer        = "finalizer.kamaji.clastix.io"
	pausedAnnotation = "kamaji.clastix.io/paused"
)

// Tenant follows the TenantControlPlane of one name.
type Tenant struct {
	kamaji  *Kamaji
	key     types.NamespacedName
	log     *slog.Logger
	changed chan struct{}

	// cluster is nil while there is no such object. Only the Tenant's goroutine uses it.
	cluster *cluster
	// running is set once the cluster has had an API server.
	running atomic.Pointer[access]
}

// access is how a test reaches a cluster.
type access struct {
	admin    *rest.Config
	balancer *balancer
}

// cluster is what runs for one object.
type cluster struct {
	uid      types.UID
	plane    *plane.Plane
	servers  *servers
	balancer *balancer
	// kubeconfigs were made for endpoint, and installed has been put into the cluster.
	endpoint    string
	kubeconfigs map[string][]byte
	installed   plane.Kubeadm
}

// AdminConfig reaches the newest API server as an administrator, whatever the state of the
// pods and the Service. It is nil once the object has been deleted.
func (t *Tenant) AdminConfig() *rest.Config {
	if a := t.running.Load(); a != nil {
		return rest.CopyConfig(a.admin)
	}
	return nil
}

// BlockPort has the load balancer turn away new connections to one port, until unblock is called.
func (t *Tenant) BlockPort(port uint16) (unblock func()) {
	if a := t.running.Load(); a != nil {
		return a.balancer.block(port)
	}
	return func() {}
}

func (t *Tenant) wake() {
	select {
	case t.changed <- struct{}{}:
	default:
	}
}

func (t *Tenant) objects() dynamic.ResourceInterface {
	return t.kamaji.objects.Namespace(t.key.Namespace)
}

func (t *Tenant) live(ctx context.Context) {
	defer t.tearDown()
	var last string
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if err := t.sync(ctx); err != nil && ctx.Err() == nil {
			if retry = time.After(pace.Retry); err.Error() != last && !apierrors.IsConflict(err) {
				last = err.Error()
				t.log.Warn("Kamaji will retry", "error", err)
			}
		}
		select {
		case <-t.changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func (t *Tenant) sync(ctx context.Context) error {
	object, err := t.objects().Get(ctx, t.key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		t.end()
		return nil
	}
	if err != nil {
		return err
	}
	text, err := object.MarshalJSON()
	if err != nil {
		return err
	}
	c, err := parse(text)
	if err != nil {
		return err
	}
	if t.cluster != nil && t.cluster.uid != c.UID {
		t.end()
	}

	switch _, paused := c.Annotations[pausedAnnotation]; {
	case paused && t.cluster == nil:
		return nil
	case paused:
		return t.route(ctx)
	case c.DeletionTimestamp != nil:
		t.end()
		return t.setFinalizers(ctx, c, slices.DeleteFunc(slices.Clone(c.Finalizers), func(f string) bool { return f == finalizer }))
	case !slices.Contains(c.Finalizers, finalizer):
		return t.setFinalizers(ctx, c, append(c.Finalizers, finalizer))
	case t.cluster == nil:
		if err := t.setUp(ctx, c); err != nil {
			return err
		}
	}
	next, err := t.converge(ctx, c)
	return errors.Join(err, t.route(ctx), t.show(ctx, c, next))
}

func (t *Tenant) setFinalizers(ctx context.Context, c controlPlane, finalizers []string) error {
	if slices.Equal(c.Finalizers, finalizers) {
		return nil
	}
	list, err := json.Marshal(finalizers)
	if err == nil {
		patch := fmt.Appendf(nil, `{"metadata": {"resourceVersion": %q, "finalizers": %s}}`, c.ResourceVersion, list)
		_, err = t.objects().Patch(ctx, c.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}

func (t *Tenant) setUp(ctx context.Context, c controlPlane) error {
	o, name := t.kamaji.options, c.Namespace+"_"+c.Name+"_"+string(c.UID)
	p, err := plane.Open(ctx, plane.Options{Name: name, Dir: filepath.Join(o.Dir, name), Programs: o.Programs, Site: o.Site, Log: t.log})
	if err != nil {
		return err
	}
	b, err := newBalancer(p)
	if err != nil {
		p.Close()
		return err
	}
	t.cluster = &cluster{uid: c.UID, plane: p, balancer: b, servers: newServers(p, t.log, t.wake)}
	return nil
}

// end is for a cluster whose object has been deleted.
func (t *Tenant) end() {
	if c := t.cluster; c != nil {
		t.tearDown()
		t.kamaji.options.Site.Referee.Ended(c.plane.Name())
	}
}

func (t *Tenant) tearDown() {
	if c := t.cluster; c != nil {
		t.running.Store(nil)
		c.balancer.close()
		c.servers.keep(func(*server) bool { return false })
		c.plane.Close()
		t.cluster = nil
	}
}
