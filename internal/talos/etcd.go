package talos

import (
	"context"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"lemnos.dev/lemnos/internal/engine/facts"
)

// alarmText is how a member lists an alarm among its errors. The call that lists
// alarms hangs without quorum.
var alarmText = regexp.MustCompile(`(?:memberID:\s*(\d+)\s+)?alarm:\s*([A-Z]+)`)

// readEtcd reads the local member's view. An etcd that does not answer leaves
// that view empty; the machine itself is still reachable.
func (c *Client) readEtcd(ctx context.Context, s *session, m *facts.Machine) error {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()

	// The etcd calls hang while the service is not running.
	if state := m.Services["etcd"].State; state != "Running" {
		m.Etcd.Data = readEtcdData(ctx, s, state)
		return nil
	}
	m.Etcd.Data = facts.DataPresent
	c.readMember(ctx, s, m)
	return nil
}

// lookAtEtcd is all the look that the role os:etcd:backup allows.
func (c *Client) lookAtEtcd(ctx context.Context, s *session, address netip.Addr) *facts.Machine {
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	m := &facts.Machine{Address: address, State: facts.Configured, EtcdOnly: true, Problem: "these credentials may read only etcd"}
	if c.readMember(ctx, s, m); m.Etcd.ID != 0 {
		m.ControlPlane, m.Etcd.Data = true, facts.DataPresent
	}
	return m
}

func (c *Client) readMember(ctx context.Context, s *session, m *facts.Machine) {
	reply, err := s.machine.EtcdStatus(ctx, &emptypb.Empty{})
	if err != nil {
		m.Etcd.Errors = []string{c.describe(err)}
		return
	}
	member := first(reply.GetMessages()).GetMemberStatus()
	m.Etcd.ID, m.Etcd.Leader = facts.MemberID(member.GetMemberId()), facts.MemberID(member.GetLeader())
	m.Etcd.Learner = member.GetIsLearner()
	m.Etcd.Version, m.Etcd.RaftIndex = c.options.Scrubber.Scrub(member.GetProtocolVersion()), member.GetRaftAppliedIndex()
	m.Etcd.Size, m.Etcd.InUse = member.GetDbSize(), member.GetDbSizeInUse()
	for _, complaint := range member.GetErrors() {
		if match := alarmText.FindStringSubmatch(complaint); match != nil {
			id, _ := strconv.ParseUint(match[1], 10, 64) // Without one, the alarm is no member's.
			m.Etcd.Alarms = append(m.Etcd.Alarms, facts.Alarm{Member: facts.MemberID(id), Kind: match[2]})
			continue
		}
		m.Etcd.Errors = append(m.Etcd.Errors, c.options.Scrubber.Scrub(complaint))
	}
	if m.Etcd.Leader == 0 || m.Etcd.Learner {
		return
	}

	members, err := s.machine.EtcdMemberList(ctx, &machineapi.EtcdMemberListRequest{QueryLocal: true})
	if err != nil {
		m.Etcd.Errors = append(m.Etcd.Errors, c.describe(err))
		return
	}
	for _, member := range first(members.GetMessages()).GetMembers() {
		m.Etcd.Members = append(m.Etcd.Members, facts.Member{
			ID: facts.MemberID(member.GetId()), Name: member.GetHostname(), Learner: member.GetIsLearner(), Peers: hosts(member.GetPeerUrls()),
		})
	}
}

// readEtcdData looks in the data directory, because a service that is
// Preparing may as well be about to start on the data of an existing cluster.
func readEtcdData(ctx context.Context, s *session, serviceState string) facts.Data {
	found := false
	stream, err := s.machine.List(ctx, &machineapi.ListRequest{Root: constants.EtcdDataPath})
	if err == nil {
		err = each(stream, func(entry *machineapi.FileInfo) error {
			found = found || entry.GetRelativeName() != "."
			return nil
		})
	}

	// Talos gives a missing directory no code of its own.
	empty := err == nil || strings.Contains(status.Convert(err).Message(), "no such file or directory")
	// Before these states, the volume that holds the directory may not be mounted.
	mounted := slices.Contains([]string{"Preparing", "Failed", "Finished"}, serviceState)
	switch {
	case found:
		return facts.DataPresent
	case empty && mounted:
		return facts.DataAbsent
	}
	return facts.DataUnknown
}

func hosts(urls []string) []netip.Addr {
	var addresses []netip.Addr
	for _, text := range urls {
		if u, err := url.Parse(text); err == nil {
			if address, err := netip.ParseAddr(u.Hostname()); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	return addresses
}
