package providers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	talos "github.com/siderolabs/talos/pkg/machinery/client"
	"google.golang.org/grpc/codes"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// bootstrap starts etcd at the address that sorts first as text, unless a Machine shows
// etcd data. A Machine that cannot be reached through the first counts as having none.
func (cp *controlPlane) bootstrap(ctx context.Context) error {
	var nodes []string
	for _, machine := range cp.machines {
		ips := append(addresses(machine, clusterv1.MachineInternalIP), addresses(machine, clusterv1.MachineExternalIP)...)
		if len(ips) == 0 {
			return fmt.Errorf("the Machine %s has no IP address", machine.Name)
		}
		nodes = append(nodes, ips[0])
	}
	if len(nodes) == 0 {
		return errors.New("there is no Machine")
	}
	return cp.call(ctx, cp.machines[0], func(ctx context.Context, c *talos.Client) error {
		if found, err := hasEtcdData(talos.WithNodes(ctx, nodes...), c); found || err != nil {
			return err
		}
		first := slices.Min(nodes)
		log.FromContext(ctx).Info("Bootstrapping etcd", "address", first)
		if err := c.Bootstrap(talos.WithNodes(ctx, first), &machineapi.BootstrapRequest{}); talos.StatusCode(err) != codes.AlreadyExists {
			return err
		}
		return nil
	})
}

func hasEtcdData(ctx context.Context, c *talos.Client) (bool, error) {
	files, err := c.LS(ctx, &machineapi.ListRequest{Root: "/var/lib/etcd/member"})
	for err == nil {
		var file *machineapi.FileInfo
		if file, err = files.Recv(); err == nil && file.GetMetadata().GetError() == "" {
			return true, nil
		}
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return false, err
}

func members(ctx context.Context, c *talos.Client) (all []*machineapi.EtcdMember, err error) {
	reply, err := c.EtcdMemberList(ctx, &machineapi.EtcdMemberListRequest{})
	for _, message := range reply.GetMessages() {
		all = append(all, message.GetMembers()...)
	}
	return all, err
}

// checkEtcd wants each Machine that is not being deleted to run etcd, and to see as many members as there are of those.
func (cp *controlPlane) checkEtcd(ctx context.Context) error {
	staying := cp.staying()
	return cp.callEach(ctx, staying, func(ctx context.Context, c *talos.Client) error {
		services, err := c.ServiceInfo(ctx, "etcd")
		if err != nil {
			return err
		}
		for _, info := range services {
			if info.Service.GetState() != "Running" || !info.Service.GetHealth().GetHealthy() {
				return fmt.Errorf("etcd is %s, and not healthy", info.Service.GetState())
			}
		}
		all, err := members(ctx, c)
		if err == nil && len(all) != len(staying) {
			return fmt.Errorf("etcd has %d members for %d Machines", len(all), len(staying))
		}
		return err
	})
}

// removeUnknownMembers removes every member that no Machine is named for, alive or not,
// once all Machines have Nodes. A Machine that is being deleted still keeps its member.
func (cp *controlPlane) removeUnknownMembers(ctx context.Context) error {
	staying := cp.staying()
	if len(staying) == 0 || slices.ContainsFunc(cp.machines, lacksNode) {
		return nil
	}
	return cp.call(ctx, staying[0], func(ctx context.Context, c *talos.Client) error {
		all, err := members(ctx, c)
		if err != nil {
			return err
		}
		for _, member := range all {
			if member.GetHostname() == "" {
				return fmt.Errorf("the etcd member %x has no name yet", member.GetId())
			}
			if slices.ContainsFunc(cp.machines, func(m clusterv1.Machine) bool { return strings.EqualFold(memberName(m), member.GetHostname()) }) {
				continue
			}
			log.FromContext(ctx).Info("Removing an etcd member that matches no Machine", "member", member.GetHostname())
			if err := c.EtcdRemoveMemberByID(ctx, &machineapi.EtcdRemoveMemberByIDRequest{MemberId: member.GetId()}); err != nil {
				return fmt.Errorf("remove the etcd member %s: %w", member.GetHostname(), err)
			}
		}
		return nil
	})
}

// memberName is cut at the first dot, though the member's own name is not.
func memberName(machine clusterv1.Machine) string {
	names := append(addresses(machine, clusterv1.MachineHostName), machine.Status.NodeRef.Name)
	name, _, _ := strings.Cut(names[0], ".")
	return name
}

func (cp *controlPlane) leaveEtcd(ctx context.Context, machine clusterv1.Machine) error {
	return cp.call(ctx, machine, func(ctx context.Context, c *talos.Client) error {
		services, err := c.ServiceInfo(ctx, "etcd")
		if err != nil || len(services) == 0 || services[0].Service.GetState() == "Finished" {
			return err
		}
		if _, err := c.EtcdForfeitLeadership(ctx, &machineapi.EtcdForfeitLeadershipRequest{}); err != nil {
			return err
		}
		return c.EtcdLeaveCluster(ctx, &machineapi.EtcdLeaveClusterRequest{})
	})
}
