package realkube

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// RunControllers implements [backend.Kubernetes]. The seat stands in for leader
// election, which saves two idle processes on every other control plane.
func (k *Kubernetes) RunControllers(ctx context.Context, spec backend.ControllersSpec) error {
	seat := k.provider.seat(spec.Cluster)
	select {
	case seat <- struct{}{}:
		defer func() { <-seat }()
	case <-ctx.Done():
		return ctx.Err()
	}

	group, ctx := errgroup.WithContext(ctx)
	if spec.Manager.Enabled {
		cmd := k.controllerCommand(controllerManager, spec.Manager.Image, spec)
		cmd.flags["allocate-node-cidrs"] = "true"
		cmd.flags["cluster-cidr"] = strings.Join(spec.PodCIDRs, ",")
		cmd.flags["configure-cloud-routes"] = "false"
		cmd.flags["controllers"] = "*,tokencleaner"
		cmd.flags["node-monitor-grace-period"] = pace.NodeGrace.String()
		cmd.flags["node-monitor-period"] = pace.Heartbeat.String()
		cmd.flags["service-cluster-ip-range"] = strings.Join(spec.ServiceCIDRs, ",")
		// The default is a system directory, which the program would create.
		cmd.flags["flex-volume-plugin-dir"] = k.dir + "/volume-plugins"
		cmd.extend(spec.Manager.ExtraArgs)
		cmd.file("cluster-signing-cert-file", spec.CA.Crt)
		cmd.file("cluster-signing-key-file", spec.CA.Key)
		// As on Talos, pods are given the issuing CA alone.
		cmd.file("root-ca-file", spec.CA.Crt)
		cmd.file("service-account-private-key-file", spec.ServiceAccountKey)
		group.Go(func() error { return cmd.run(ctx) })
	}
	if spec.Scheduler.Enabled {
		cmd := k.controllerCommand(scheduler, spec.Scheduler.Image, spec)
		cmd.extend(spec.Scheduler.ExtraArgs)
		group.Go(func() error { return cmd.run(ctx) })
	}
	return group.Wait()
}

func (k *Kubernetes) controllerCommand(name, image string, spec backend.ControllersSpec) *command {
	cmd := k.command(name, image, map[string]string{"leader-elect": "false", "secure-port": "0", "kube-api-qps": "200", "kube-api-burst": "400"})
	identity, err := pki.Issue(spec.CA, admin("system:"+name))
	if err != nil {
		cmd.err = err
		return cmd
	}
	kubeconfig, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: "https://" + k.backstage.String(), CertificateAuthorityData: spec.TrustedCAs}},
		AuthInfos:      map[string]*api.AuthInfo{name: {ClientCertificateData: identity.Crt, ClientKeyData: identity.Key}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	cmd.err = errors.Join(cmd.err, err)
	cmd.file("kubeconfig", kubeconfig)
	return cmd
}
