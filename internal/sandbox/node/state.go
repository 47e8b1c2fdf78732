package node

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"lemnos.dev/lemnos/internal/sandbox/apid"
	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pki"
	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/settings"
)

// state is copied freely, so its maps and slices are replaced, never written to.
type state struct {
	uuid  string
	lease netip.Prefix
	disks []disk
	// medium is what boots while no disk has Talos.
	medium     release.Image
	secureBoot bool
	// hasBooted is set by the first boot.
	hasBooted bool
	// lastAddress lets a fault name a machine that is off.
	lastAddress netip.Addr
	// listed is the machine's entry in the directory, or nil.
	listed *peer

	systemDisk
	faults
	memory
}

// systemDisk is what survives a reboot, apart from etcd's data.
type systemDisk struct {
	bootSlots
	// stagedUpgrade is an installer to run at the next boot, or nil.
	stagedUpgrade *release.Image

	statePartition
	ephemeralPartition
}

type statePartition struct {
	saved  config.Provider
	nodeID string
}

type ephemeralPartition struct {
	// provisioned is set by the first boot with a config. A wipe drops the partition itself.
	provisioned     bool
	kubeletIdentity *pki.Pair
	kubeletServing  *pki.Pair
	etcdUpload      []byte
	// etcdCluster is the ID of the cluster that the data directory belongs to.
	etcdCluster uint64
}

// memory is what a reboot loses.
type memory struct {
	boot   *boot
	bootID string
	image  release.Image
	stage  runtime.MachineStage

	// config is the active one. In maintenance mode it is nil or incomplete.
	config config.Provider
	// persistent is the config last saved during this boot.
	persistent config.Provider
	// booted is the config that the services started with, or nil until they have.
	booted config.Provider

	linkRenamed bool
	network     settings.Network
	// networkApplied is set if a call chose the network, and not a boot or a fault.
	networkApplied bool
	fqdn           string
	// addresses are the machine's own; vips are those it holds; seen is all it has had.
	addresses  []netip.Prefix
	vips, seen []netip.Addr
	neighbors  neighbors
	// advertised are the addresses in a provided control plane's kubernetes EndpointSlice.
	advertised []netip.Addr

	// serving is set while apid may run, and mounted while the other services may.
	serving, mounted bool
	services         map[string]service
	identity         *apid.Identity

	// staticPods and status follow from the rest, and are kept up by publish.
	staticPods []corev1.Pod
	status     runtime.MachineStatusSpec

	etcd    etcdState
	kubelet kubeletState
	// controlPlaneOn is set once etcd has been healthy, for as long as it runs.
	controlPlaneOn, apiServerReady bool
	// vipResignations counts the times the VIP was taken away by a fault.
	vipResignations int
}

type etcdState struct {
	request etcdRequest
	// program is the version that the service last started.
	program *version.Version
	// left is set after leaving the cluster, which also removes the data directory.
	left bool
	// corrupt is set while there is a CORRUPT alarm, which takes down the API server and the VIPs.
	corrupt bool
	// member is nil unless one runs. healthyID is zero unless it is healthy.
	member               backend.EtcdMember
	healthyID, clusterID uint64
}

// etcdRequest is the latest Bootstrap call, if count is above zero.
type etcdRequest struct {
	count                  int
	recover, skipHashCheck bool
}

type kubeletState struct {
	restarts int
	stopped  bool
	// drained is set once Talos has begun to drain the Node.
	drained bool
	// node is the Node as last seen, or nil.
	node *corev1.Node
}

func (s state) configured() bool { return s.config != nil && s.config.CompleteForBoot() }

// bootConfig returns the config to take the settings from that Talos reads only at boot.
func (s state) bootConfig() config.Provider { return cmp.Or(s.booted, s.config) }

func (s state) isControlPlane() bool {
	return s.configured() && s.bootConfig().Machine().Type().IsControlPlane()
}

// identityConfig returns the config that says which cluster the machine is in,
// even while it is off.
func (s state) identityConfig() config.Provider {
	if s.configured() {
		return s.config
	}
	return s.saved
}

// address returns the one that etcd and the kubelet advertise.
func (s state) address() netip.Addr {
	own := s.ownAddresses()
	if len(own) == 0 {
		return netip.Addr{}
	}
	return own[max(0, slices.IndexFunc(own, lan.Reachable))]
}

func (s state) ownAddresses() []netip.Addr {
	var addrs []netip.Addr
	for _, prefix := range s.addresses {
		addrs = append(addrs, prefix.Addr())
	}
	return addrs
}

func (s state) reachedAt() []netip.Addr { return append(s.ownAddresses(), s.vips...) }

func (s state) has(addr netip.Addr) bool { return slices.Contains(s.reachedAt(), addr) }

func (s state) hostname() string {
	name, _, _ := strings.Cut(s.fqdn, ".")
	return name
}

// nodename returns the name of the Kubernetes Node.
func (s state) nodename() string {
	name := s.hostname()
	if s.config.Machine().Kubelet().RegisterWithFQDN() {
		name = s.fqdn
	}
	return strings.ToLower(strings.ReplaceAll(name, "_", "-"))
}

// names returns the host's names followed by addrs, for a certificate.
func (s state) names(addrs ...[]netip.Addr) []string {
	return append(slices.Compact([]string{s.hostname(), s.fqdn}), texts(slices.Concat(addrs...))...)
}

func (s state) osName() string { return "Talos (" + s.image.Tag + ")" }

func texts(addrs []netip.Addr) []string {
	var out []string
	for _, addr := range addrs {
		out = append(out, addr.String())
	}
	return out
}
