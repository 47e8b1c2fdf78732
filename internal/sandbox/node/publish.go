package node

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/extensions"
	"github.com/siderolabs/talos/pkg/machinery/nethelpers"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	timeres "github.com/siderolabs/talos/pkg/machinery/resources/time"

	"lemnos.dev/lemnos/internal/sandbox/release"
	"lemnos.dev/lemnos/internal/sandbox/resources"
)

// typed is a resource whose spec can be set.
type typed[S any] interface {
	resource.Resource
	TypedSpec() *S
}

func with[S any](r typed[S], spec S) resource.Resource {
	*r.TypedSpec() = spec
	return r
}

// publish brings resources and events in line with a change of state. It runs
// under the state's lock, so a client never sees them out of order.
func (b *boot) publish(before, s *state) {
	ctx := context.WithoutCancel(b.ctx)
	fresh := before.boot != s.boot
	var errs []error
	group := func(name string, changed bool, build func(state) []resource.Resource) {
		if changed || fresh {
			errs = append(errs, b.store.Publish(ctx, name, build(*s)...))
		}
	}

	// The version of a config rises with every apply, even of the same bytes.
	if s.config != before.config {
		errs = append(errs, b.store.Write(ctx, config.NewMachineConfigWithID(s.config, config.ActiveID)))
	}
	if s.persistent != before.persistent && s.image.Has(release.PersistentConfig) {
		errs = append(errs, b.store.Write(ctx, config.NewMachineConfigWithID(s.persistent, config.PersistentID)))
	}
	moved := s.fqdn != before.fqdn || !slices.Equal(s.reachedAt(), before.reachedAt())
	if moved {
		b.events.Publish("", &machine.AddressEvent{Hostname: s.fqdn, Addresses: texts(s.reachedAt())})
	}
	group("host", s.secureBoot != before.secureBoot || s.image.Schematic.ID != before.image.Schematic.ID, b.hostResources)
	group("block", !slices.Equal(s.disks, before.disks) || s.provisioned != before.provisioned, b.blockResources)
	group("network", moved || s.linkRenamed != before.linkRenamed, b.networkResources)
	reconfigured := s.config != before.config || s.fqdn != before.fqdn
	group("config", reconfigured, b.configResources)
	group("secrets", reconfigured, b.secretsStatus)
	if err := errors.Join(append(errs, b.publishStatus(ctx, before, s, reconfigured))...); err != nil {
		b.log.Error("resources are out of date", "error", err)
	}
}

// publishStatus derives the static pods and the status, and offers what clients
// may never ask for.
func (b *boot) publishStatus(ctx context.Context, before, s *state, reconfigured bool) error {
	if reconfigured || s.mounted != before.mounted || s.controlPlaneOn != before.controlPlaneOn ||
		s.apiServerReady != before.apiServerReady || !slices.Equal(s.missingImages, before.missingImages) {
		s.staticPods = b.staticPods(*s)
	}
	unmet := b.unmetConditions(*s)
	s.status = runtime.MachineStatusSpec{Stage: s.stage, Status: runtime.MachineStatusStatus{Ready: len(unmet) == 0, UnmetConditions: unmet}}
	if s.stage != before.status.Stage || !slices.Equal(unmet, before.status.Status.UnmetConditions) {
		b.events.Publish("", statusEvent(s.status))
	}

	var errs []error
	now := new(*s)
	for kind, build := range statusResources {
		errs = append(errs, b.store.Offer(ctx, kind, func() []resource.Resource { return build(*now) }))
	}
	if reconfigured {
		errs = append(errs, b.store.Offer(ctx, k8s.ManifestType, func() []resource.Resource { return manifestResources(*now) }))
	}
	return errors.Join(errs...)
}

func (b *boot) hostResources(s state) []resource.Resource {
	out := []resource.Resource{
		with(cluster.NewIdentity(cluster.NamespaceName, cluster.LocalIdentity), cluster.IdentitySpec{NodeID: s.nodeID}),
		with(runtime.NewPlatformMetadataSpec(runtime.NamespaceName, runtime.PlatformMetadataID), b.platform(s)),
		with(runtime.NewSecurityStateSpec(runtime.NamespaceName), runtime.SecurityStateSpec{SecureBoot: s.secureBoot, BootedWithUKI: !b.site.Containers}),
		with(timeres.NewStatus(), timeres.StatusSpec{Synced: true, SyncDisabled: b.site.Containers}),
	}
	if s.image.Has(release.VersionResource) {
		out = append(out, with(runtime.NewVersion(), runtime.VersionSpec{Version: s.image.Tag}))
	}
	if s.image.Has(release.BootIDResource) {
		out = append(out, resources.NewBootID(s.bootID))
	}
	for i, layer := range s.extensions() {
		id := strconv.Itoa(i)
		out = append(out, with(runtime.NewExtensionStatus(runtime.NamespaceName, id), runtime.ExtensionStatusSpec{Image: id + ".sqsh", Metadata: layer}))
	}
	if !b.site.Containers {
		out = append(out, b.hardwareResources(s)...)
	}
	return out
}

// extensions returns the layers of the running image. The Image Factory adds
// one at the end, whose version is the schematic's ID.
func (s state) extensions() (layers []extensions.Metadata) {
	schematic := s.image.Schematic
	for _, name := range schematic.Extensions {
		layers = append(layers, extensions.Metadata{Name: name, Version: "v1.0.0", Author: "Sidero Labs"})
	}
	if schematic.ID != "" {
		layers = append(layers, extensions.Metadata{Name: "schematic", Version: schematic.ID, Author: "Image Factory"})
	}
	return layers
}

func (b *boot) networkResources(s state) []resource.Resource {
	_, domain, _ := strings.Cut(s.fqdn, ".")
	link, linkName := b.linkStatus(s), s.linkName()
	out := []resource.Resource{
		link,
		with(network.NewLinkStatus(network.NamespaceName, "lo"), network.LinkStatusSpec{
			Index: 1, Type: nethelpers.LinkLoopbck, HardwareAddr: make(nethelpers.HardwareAddr, 6), MTU: 65536, LinkState: true,
		}),
		with(network.NewHostnameStatus(network.NamespaceName, network.HostnameID), network.HostnameStatusSpec{Hostname: s.hostname(), Domainname: domain}),
		with(network.NewStatus(network.NamespaceName, network.StatusID), network.StatusSpec{
			AddressReady: len(s.addresses) > 0, ConnectivityReady: !b.site.Containers, HostnameReady: true, EtcFilesReady: true,
		}),
	}
	if link.TypedSpec().Physical() {
		out = append(out, with(network.NewHardwareAddr(network.NamespaceName, network.FirstHardwareAddr),
			network.HardwareAddrSpec{Name: linkName, HardwareAddr: link.TypedSpec().HardwareAddr}))
	}

	current := s.prefixes(s.reachedAt())
	for _, prefix := range current {
		family := nethelpers.FamilyInet4
		if prefix.Addr().Is6() {
			family = nethelpers.FamilyInet6
		}
		out = append(out, with(network.NewAddressStatus(network.NamespaceName, network.AddressID(linkName, prefix)), network.AddressStatusSpec{
			Address: prefix, Local: prefix.Addr(), LinkIndex: link.TypedSpec().Index, LinkName: linkName, Family: family, Scope: nethelpers.ScopeGlobal,
		}))
	}
	list := func(id string, prefixes []netip.Prefix) {
		out = append(out, with(network.NewNodeAddress(network.NamespaceName, id), network.NodeAddressSpec{Addresses: prefixes}))
	}
	list(network.NodeAddressDefaultID, s.addresses[:min(1, len(s.addresses))])
	for id, prefixes := range map[string][]netip.Prefix{
		network.NodeAddressCurrentID: current, network.NodeAddressRoutedID: current, network.NodeAddressAccumulativeID: s.prefixes(s.seen),
	} {
		list(id, prefixes)
		list(network.FilteredNodeAddressID(id, k8s.NodeAddressFilterNoK8s), prefixes)
	}
	return out
}

// prefixes gives each address its subnet. A VIP has none.
func (s state) prefixes(addrs []netip.Addr) (out []netip.Prefix) {
	for _, addr := range sortedSet(slices.Clone(addrs)) {
		prefix := netip.PrefixFrom(addr, addr.BitLen())
		if i := slices.Index(s.ownAddresses(), addr); i >= 0 {
			prefix = s.addresses[i]
		}
		out = append(out, prefix)
	}
	return out
}
