// Package fleet reads a management cluster with the user's own kubeconfig.
//
// It writes only what a person asks for, and every request has a deadline. Other people wrote what
// it reads, so no text that it returns, errors included, has control characters. Rules of access
// are the exception: they must be judged as they are, and what is shown of them goes through Cleaned.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
)

const requestTimeout = 30 * time.Second

// ErrNoCluster means that there is no kubeconfig.
var ErrNoCluster = errors.New("no management cluster is configured: pass --kubeconfig FILE, or set KUBECONFIG")

// Options choose a cluster and a namespace as kubectl's flags of the same names do.
type Options struct{ Kubeconfig, Context, Namespace string }

// Client reads one management cluster.
type Client struct {
	// Namespace is the one that was asked for, or else the context's.
	Namespace string

	// Context is the kubeconfig's that is in use.
	Context string

	config *rest.Config
	// watches has no deadline of its own.
	objects, watches dynamic.Interface
	metadata         metadata.Interface
	discovery        *discovery.DiscoveryClient
}

// New reads the kubeconfig, and contacts nothing.
func New(o Options) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: o.Context}
	overrides.Context.Namespace = o.Namespace
	loaded := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)

	config, err := loaded.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, ErrNoCluster
	} else if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	// The server has its fairness, and a dashboard begins with a dozen lists.
	config.Timeout, config.WarningHandlerWithContext, config.QPS = requestTimeout, rest.NoWarnings{}, -1

	c := &Client{config: config}
	if c.Namespace, _, err = loaded.Namespace(); err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	raw, _ := loaded.RawConfig() // It has been read above.
	c.Context = clean(cmp.Or(o.Context, raw.CurrentContext))
	patient := rest.CopyConfig(config)
	patient.Timeout = 0
	var failures [4]error
	c.objects, failures[0] = dynamic.NewForConfig(config)
	c.watches, failures[1] = dynamic.NewForConfig(patient)
	c.metadata, failures[2] = metadata.NewForConfig(config)
	c.discovery, failures[3] = discovery.NewDiscoveryClientForConfig(config)
	if err := cmp.Or(failures[:]...); err != nil {
		return nil, fmt.Errorf("use the kubeconfig: %w", err)
	}
	return c, nil
}

// In returns the same client for another namespace.
func (c *Client) In(namespace string) *Client {
	other := *c
	other.Namespace = namespace
	return &other
}

// resource is where the objects of one of Lemnos's kinds are.
func resource(kind string) schema.GroupVersionResource {
	switch kind {
	case packsv1.PackDeliveryKind:
		return packDeliveries
	case packsv1.PackInstalledKind:
		return packsInstalled
	}
	plural, _ := meta.UnsafeGuessKindToResource(v1alpha1.GroupVersion.WithKind(kind))
	return plural
}

func (c *Client) missing(kind, name string) error {
	return fmt.Errorf("the namespace %s has no %s %s: check the name, or choose another with -n", c.Namespace, kind, name)
}

func get[T any](ctx context.Context, c *Client, from schema.GroupVersionResource, namespace, name string) (*T, error) {
	u, err := c.objects.Resource(from).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, serverError{err}
	}
	out := new(T)
	if err := display(u.Object, out); err != nil {
		return nil, fmt.Errorf("%s/%s %w", from.Resource, name, err)
	}
	return out, nil
}

// display cleans an object in place, and decodes it. Neither may be written back.
func display[T any](object map[string]any, out *T) error {
	cleanTree(object)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(object, out) != nil {
		// The converter's message can quote a value.
		return errors.New("has a form that this version of lemnos cannot read")
	}
	return nil
}

// of returns the objects of one of Lemnos's kinds in the client's namespace.
func (c *Client) of(kind string) dynamic.ResourceInterface {
	return c.objects.Resource(resource(kind)).Namespace(c.Namespace)
}

// names lists the objects of one of Lemnos's kinds in the client's namespace.
func (c *Client) names(ctx context.Context, kind string) ([]string, error) {
	list, err := c.metadata.Resource(resource(kind)).Namespace(c.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list %ss: %w", kind, serverError{err})
	}
	names := make([]string, len(list.Items))
	for i := range list.Items {
		names[i] = clean(list.Items[i].Name)
	}
	return names, nil
}
