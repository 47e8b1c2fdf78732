package realkube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

const (
	readinessPeriod = 200 * time.Millisecond
	// syncGrace is how long the port stays closed for a server that only waits for its caches.
	syncGrace = 2 * time.Second
)

// RunAPIServer implements [backend.Kubernetes].
func (k *Kubernetes) RunAPIServer(ctx context.Context, spec backend.APIServerSpec, ready func()) error {
	if !lan.Reachable(spec.Address) {
		return errors.New("the host has no loopback address")
	}
	if spec.CA == nil || spec.AggregatorCA == nil || spec.EtcdCA == nil {
		return errors.New("the config lacks a certificate authority")
	}
	client, err := k.connectBackstage(spec)
	if err != nil {
		return err
	}
	defer client.Close()
	proxy, err := startEgress(ctx, k.proxy, throughServices(client.CoreV1(), k.provider.dial))
	if err != nil {
		return fmt.Errorf("start the egress proxy: %w", err)
	}
	defer proxy.close()

	cmd := k.apiServerCommand(spec, proxy)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return cmd.run(ctx) })
	group.Go(func() error {
		// A server that cannot decrypt a Secret serves without ever being ready.
		if err := awaitReady(ctx, client, true); err != nil {
			return err
		}
		stop, err := lan.Forward(k.link, spec.Port, k.backstage)
		if err != nil {
			return err
		}
		defer stop()
		if err := awaitReady(ctx, client, false); err != nil {
			return err
		}
		ready()
		<-ctx.Done()
		return nil
	})
	return group.Wait()
}

func (k *Kubernetes) apiServerCommand(spec backend.APIServerSpec, proxy *egress) *command {
	cmd := k.command(apiServer, spec.Image, map[string]string{
		"allow-privileged":                   "true",
		"anonymous-auth":                     "false",
		"api-audiences":                      spec.Endpoint,
		"authorization-mode":                 "Node,RBAC",
		"enable-admission-plugins":           "NodeRestriction",
		"enable-bootstrap-token-auth":        "true",
		"etcd-servers":                       "https://" + netip.AddrPortFrom(spec.Address, constants.EtcdClientPort).String(),
		"kubelet-preferred-address-types":    "InternalIP,ExternalIP,Hostname",
		"profiling":                          "false",
		"requestheader-allowed-names":        "front-proxy-client",
		"requestheader-extra-headers-prefix": "X-Remote-Extra-",
		"requestheader-group-headers":        "X-Remote-Group",
		"requestheader-username-headers":     "X-Remote-User",
		"service-account-issuer":             spec.Endpoint,
		"service-cluster-ip-range":           strings.Join(spec.ServiceCIDRs, ","),

		"advertise-address": spec.Address.String(),
		"bind-address":      k.backstage.Addr().String(),
		"secure-port":       strconv.Itoa(int(k.backstage.Port())),
		// The Endpoints of the kubernetes Service may not hold a loopback address.
		"endpoint-reconciler-type": "none",
	})
	if spec.Plugins != nil {
		cmd.flags["enable-admission-plugins"] = strings.Join(*spec.Plugins, ",")
	}
	cmd.extend(spec.ExtraArgs)
	// With HTTPS_PROXY alone, the server would ask the proxy for a webhook's Service by
	// name. This way it finds the ClusterIP, and dials that through the egress selector.
	cmd.env = append(proxy.environment(), "NO_PROXY=.svc")

	names := append([]string{k.backstage.Addr().String()}, spec.Names...)
	cmd.issue("tls-cert-file", "tls-private-key-file", spec.CA, pki.Request{CommonName: apiServer, Names: names, Server: true})
	cmd.issue("etcd-certfile", "etcd-keyfile", spec.EtcdCA, pki.Request{CommonName: apiServer, Client: true})
	cmd.issue("proxy-client-cert-file", "proxy-client-key-file", spec.AggregatorCA, pki.Request{CommonName: "front-proxy-client", Client: true})
	cmd.issue("kubelet-client-certificate", "kubelet-client-key", spec.CA, admin(constants.KubernetesAPIServerKubeletClientCommonName))
	cmd.file("client-ca-file", spec.TrustedCAs)
	cmd.file("etcd-cafile", spec.EtcdCA.Crt)
	cmd.file("requestheader-client-ca-file", spec.AggregatorCA.Crt)
	cmd.file("service-account-key-file", spec.ServiceAccountKey)
	cmd.file("service-account-signing-key-file", spec.ServiceAccountKey)
	cmd.file("egress-selector-config-file", []byte(proxy.selectorConfig()))
	cmd.file("encryption-provider-config", []byte(encryptionConfig(spec)))
	cmd.yamlFile("admission-control-config-file", struct {
		APIVersion string                    `json:"apiVersion"`
		Kind       string                    `json:"kind"`
		Plugins    []backend.AdmissionPlugin `json:"plugins"`
	}{"apiserver.config.k8s.io/v1", "AdmissionConfiguration", spec.Admission})
	return cmd
}

// encryptionConfig names the keys as Talos does, since the name is stored with
// every Secret.
func encryptionConfig(spec backend.APIServerSpec) string {
	config := "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n- resources: [secrets]\n  providers:\n"
	if spec.SecretboxKey != "" {
		config += "  - secretbox: {keys: [{name: key2, secret: " + strconv.Quote(spec.SecretboxKey) + "}]}\n"
	}
	if spec.AESCBCKey != "" {
		config += "  - aescbc: {keys: [{name: key1, secret: " + strconv.Quote(spec.AESCBCKey) + "}]}\n"
	}
	return config + "  - identity: {}\n"
}

// connectBackstage returns an administrator's client of this host's own API server.
func (k *Kubernetes) connectBackstage(spec backend.APIServerSpec) (backend.KubeClient, error) {
	identity, err := pki.Issue(spec.CA, admin(constants.KubernetesTalosAdminCertCommonName))
	if err != nil {
		return nil, err
	}
	return Connect(backend.KubeAccess{Server: k.backstage.String(), Dial: k.dialBackstage, TrustedCAs: spec.TrustedCAs, Identity: identity})
}

// awaitReady waits for /readyz. With orUnsynced it also settles for a server whose
// caches have been the only obstacle for a while.
func awaitReady(ctx context.Context, client backend.KubeClient, orUnsynced bool) error {
	lastObstacle := time.Now()
	return live.Retry(ctx, readinessPeriod, func() error {
		checks, err := client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Timeout(pace.KubeRequest).DoRaw(ctx)
		if bytes.Count(checks, []byte("[-]")) != 1 || !bytes.Contains(checks, []byte("[-]informer-sync")) {
			lastObstacle = time.Now()
		} else if orUnsynced && time.Since(lastObstacle) > syncGrace {
			return nil
		}
		return err
	})
}

func admin(name string) pki.Request {
	return pki.Request{CommonName: name, Organizations: []string{constants.KubernetesAdminCertOrganization}, Client: true, Lifetime: pki.Year}
}
