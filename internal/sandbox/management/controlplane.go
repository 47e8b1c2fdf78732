package management

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/kubelet"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/realetcd"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
)

const (
	controlPlaneDir = "control-plane"
	usablePeriod    = 100 * time.Millisecond
)

// podSecurity enforces what Talos does by default.
var podSecurity = backend.AdmissionPlugin{Name: "PodSecurity", Configuration: map[string]any{
	"apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration",
	"defaults":   map[string]string{"enforce": "baseline"},
	"exemptions": map[string][]string{"namespaces": {metav1.NamespaceSystem}},
}}

// startControlPlane returns once the API server is ready. fail is told if a program exits.
func (c *Cluster) startControlPlane(ctx context.Context, fail func(error)) error {
	address, dir := c.addresses.Addr(0, controlPlaneHost), c.in(controlPlaneDir)
	c.server = netip.AddrPortFrom(address, constants.DefaultControlPlanePort)
	link, err := c.plugIn(address)
	if err != nil {
		return err
	}
	member, err := realetcd.NewProvider(c.addresses).New(dir, link).Start(ctx, backend.EtcdSpec{Name: "management", Address: address, CA: c.keys.etcd})
	if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	c.onClose(func() { member.Stop(false) })
	provider, err := realkube.NewProvider(ctx, c.options.Programs, c.addresses, c.network.Dial)
	if err != nil {
		return err
	}
	c.onClose(provider.Close)
	c.kubernetes = provider.New(dir, link)

	launch := func(run func(context.Context) error) {
		c.onClose(live.Go(context.Background(), func(ctx context.Context) {
			if err := run(ctx); ctx.Err() == nil {
				c.options.Log.Error("the management cluster has lost a program", "error", err)
				fail(err)
			}
		}))
	}
	services, ready := []string{constants.DefaultIPv4ServiceNet}, make(chan struct{})
	launch(func(ctx context.Context) error {
		return c.kubernetes.RunAPIServer(ctx, backend.APIServerSpec{
			Address: address, Port: c.server.Port(), Names: []string{address.String()}, Endpoint: "https://" + c.server.String(),
			ServiceCIDRs: services, Admission: []backend.AdmissionPlugin{podSecurity},
			CA: c.keys.kubernetes, AggregatorCA: c.keys.aggregator, EtcdCA: c.keys.etcd,
			TrustedCAs: c.keys.kubernetes.Crt, ServiceAccountKey: c.keys.serviceAccount,
		}, func() { close(ready) })
	})
	select {
	case <-ready:
	case <-ctx.Done():
		return fmt.Errorf("wait for the API server: %w", context.Cause(ctx))
	}
	if c.options.Prepare != nil {
		if err := c.options.Prepare(ctx, c.adminConfig()); err != nil {
			return err
		}
	}
	launch(func(ctx context.Context) error {
		return c.kubernetes.RunControllers(ctx, backend.ControllersSpec{
			Manager: backend.Component{Enabled: true}, Scheduler: backend.Component{Enabled: true},
			PodCIDRs: []string{constants.DefaultIPv4PodNet}, ServiceCIDRs: services,
			CA: c.keys.kubernetes, TrustedCAs: c.keys.kubernetes.Crt, ServiceAccountKey: c.keys.serviceAccount,
		})
	})
	return nil
}

// awaitUsable waits for what a first pod needs of the controllers.
func awaitUsable(ctx context.Context, api backend.KubeClient) (err error) {
	core := api.CoreV1()
	check := func() error {
		nodes, err := core.Nodes().List(ctx, metav1.ListOptions{})
		if err != nil {
			return err
		}
		unusable := func(n corev1.Node) bool { return !kubelet.NodeReady(&n) || len(n.Spec.Taints) > 0 }
		if len(nodes.Items) < nodeCount || slices.ContainsFunc(nodes.Items, unusable) {
			return errors.New("a Node is not ready")
		}
		_, accountErr := core.ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		_, rootErr := core.ConfigMaps(metav1.NamespaceDefault).Get(ctx, "kube-root-ca.crt", metav1.GetOptions{})
		return errors.Join(accountErr, rootErr)
	}
	if live.Retry(ctx, usablePeriod, func() error { err = check(); return err }) != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	return nil
}
