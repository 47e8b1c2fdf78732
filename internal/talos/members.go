package talos

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// Member is a machine that cluster discovery knows.
type Member struct {
	Hostname, NodeID string
	Addresses        []netip.Addr
}

// Introduction is what a machine says of itself.
type Introduction struct {
	// Machine has no Address.
	*facts.Machine
	// Default is the address that Talos takes for the machine's own.
	Default netip.Addr
	// Addresses are those on its links now, a VIP that it holds included.
	Addresses []netip.Prefix
	// Schematic is the text of its image's schematic, which only newer images carry.
	Schematic string
}

// Introduce reads the configured machine that answers at a host, which may be a
// name and have a port. With a valid node, the host forwards to that machine.
func (c *Client) Introduce(ctx context.Context, host string, node netip.Addr) (*Introduction, error) {
	s, err := c.connect(ctx, host, node)
	if err != nil {
		return nil, errors.New(c.describe(err))
	}
	in := &Introduction{}
	if err = in.read(ctx, s); err != nil {
		s.close()
	} else {
		// The session has no address, so the look closes it.
		in.Machine, err = c.lookOn(ctx, s, netip.Addr{})
	}
	if err != nil {
		return nil, errors.New(c.describe(err))
	}
	return in, nil
}

// Members returns the machines that a host knows from discovery, and none
// while that is off.
func (c *Client) Members(ctx context.Context, host string) (members []Member, err error) {
	s, err := c.connect(ctx, host, netip.Addr{})
	if err == nil {
		defer s.close()
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		err = list(ctx, s, func(r *cluster.Member) {
			member := r.TypedSpec()
			members = append(members, Member{Hostname: member.Hostname, NodeID: member.NodeID, Addresses: member.Addresses})
		})
	}
	if err != nil {
		return nil, errors.New(c.describe(err))
	}
	return members, nil
}

func (in *Introduction) read(ctx context.Context, s *session) error {
	if s.state != facts.Configured {
		return errors.New("it is in maintenance mode, and has no config")
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	if err := s.ping(ctx); err != nil {
		return err
	}

	return errors.Join(
		get(ctx, s, network.NodeAddressDefaultID, func(r *network.NodeAddress) { in.Default = first(r.TypedSpec().Addresses).Addr() }),
		get(ctx, s, network.FilteredNodeAddressID(network.NodeAddressCurrentID, k8s.NodeAddressFilterNoK8s), func(r *network.NodeAddress) {
			in.Addresses = r.TypedSpec().Addresses
		}),
		list(ctx, s, func(r *runtime.ExtensionStatus) {
			if extension := r.TypedSpec().Metadata; extension.Name == "schematic" {
				in.Schematic = extension.ExtraInfo
			}
		}),
	)
}

// Has reports whether an address is on one of the machine's links.
func (in *Introduction) Has(address netip.Addr) bool {
	return slices.ContainsFunc(in.Addresses, func(p netip.Prefix) bool { return p.Addr() == address })
}
