package plane

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"net/netip"
	"strings"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"lemnos.dev/lemnos/internal/sandbox/manifests"
)

//go:embed templates/*.yaml
var files embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).ParseFS(files, "templates/*.yaml"))

// Addon is a workload with the name, labels and scheduling of the real one, and little else.
type Addon string

// The add-ons.
const (
	CoreDNS   Addon = "coredns"
	KubeProxy Addon = "kube-proxy"
	Calico    Addon = "calico"
)

// Kubeadm is what kubeadm records of a cluster.
type Kubeadm struct {
	Version, Domain        string
	PodCIDRs, ServiceCIDRs []string
	// Endpoint is the one that the cluster advertises.
	Endpoint netip.AddrPort
	Addons   []Addon
}

// InstallKubeadm creates what is missing of kubeadm's RBAC, its ConfigMap and the add-ons, but no
// bootstrap token. It points the kubernetes EndpointSlice at the endpoint, and is safe to repeat.
func (p *Plane) InstallKubeadm(ctx context.Context, cluster Kubeadm) error {
	var all []manifests.Manifest
	for _, name := range append([]Addon{"kubeadm"}, cluster.Addons...) {
		var text bytes.Buffer
		if err := templates.ExecuteTemplate(&text, string(name)+".yaml", cluster); err != nil {
			return err
		}
		objects, err := manifests.Parse(text.Bytes())
		if err != nil {
			return fmt.Errorf("manifest %s: %w", name, err)
		}
		all = append(all, manifests.Manifest{ID: string(name), Objects: objects})
	}
	api, err := p.Admin()
	if err != nil {
		return err
	}
	defer api.Close()
	if err := manifests.Create(ctx, api, all); err != nil {
		return err
	}
	return p.advertise(ctx, cluster.Endpoint)
}

// advertise writes straight to etcd, since the API accepts no loopback address in an EndpointSlice.
func (p *Plane) advertise(ctx context.Context, endpoint netip.AddrPort) error {
	const name = "kubernetes"
	kind := discoveryv1.AddressTypeIPv4
	if endpoint.Addr().Is6() {
		kind = discoveryv1.AddressTypeIPv6
	}
	value, err := json.Marshal(discoveryv1.EndpointSlice{
		TypeMeta: metav1.TypeMeta{APIVersion: discoveryv1.SchemeGroupVersion.String(), Kind: "EndpointSlice"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: metav1.NamespaceDefault, Labels: map[string]string{discoveryv1.LabelServiceName: name},
			UID: uuid.NewUUID(), CreationTimestamp: metav1.Now(), Generation: 1,
		},
		AddressType: kind,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{endpoint.Addr().String()}, Conditions: discoveryv1.EndpointConditions{Ready: new(true)}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new("https"), Protocol: new(corev1.ProtocolTCP), Port: new(int32(endpoint.Port()))}},
	})
	if err == nil {
		err = p.etcd.Put(ctx, p.keys.etcd, p.Address(), "/registry/endpointslices/default/"+name, value)
	}
	if err != nil {
		return fmt.Errorf("write the kubernetes EndpointSlice: %w", err)
	}
	return nil
}
