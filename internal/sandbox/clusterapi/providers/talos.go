package providers

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"

	"github.com/cosi-project/runtime/pkg/safe"
	talos "github.com/siderolabs/talos/pkg/machinery/client"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/grpc"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"lemnos.dev/lemnos/internal/sandbox/lan"
)

// callTimeout is upstream's.
const callTimeout = 5 * time.Second

func addresses(machine clusterv1.Machine, kinds ...clusterv1.MachineAddressType) (found []string) {
	for _, address := range machine.Status.Addresses {
		if slices.Contains(kinds, address.Type) {
			found = append(found, address.Address)
		}
	}
	return found
}

// call connects to any address that a Machine reports.
func (cp *controlPlane) call(ctx context.Context, machine clusterv1.Machine, use func(context.Context, *talos.Client) error) error {
	endpoints := addresses(machine, clusterv1.MachineInternalIP, clusterv1.MachineExternalIP)
	if len(endpoints) == 0 {
		return fmt.Errorf("the Machine %s has no IP address", machine.Name)
	}
	for _, endpoint := range endpoints {
		if address, err := netip.ParseAddr(endpoint); err != nil || !lan.Reachable(address) {
			return fmt.Errorf("the Machine %s is at %q, which is not a loopback address", machine.Name, endpoint)
		}
	}
	secret, err := cp.secrets().get(ctx, talosconfigSuffix)
	if err != nil {
		return err
	}
	config, err := clientconfig.FromBytes(secret.Data[talosconfigKey])
	if err != nil {
		return fmt.Errorf("read the Secret %s: %w", secret.Name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	c, err := talos.New(ctx, talos.WithConfig(config), talos.WithEndpoints(endpoints...), talos.WithGRPCDialOptions(grpc.WithContextDialer(dial)))
	if err == nil {
		defer c.Close()
		err = use(ctx, c)
	}
	if err != nil {
		return fmt.Errorf("Machine %s: %w", machine.Name, err)
	}
	return nil
}

// dial heeds no proxy.
func dial(ctx context.Context, address string) (net.Conn, error) {
	target, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	return lan.Loopback{}.Dial(ctx, target)
}

func (cp *controlPlane) callEach(ctx context.Context, machines []clusterv1.Machine, use func(context.Context, *talos.Client) error) error {
	for _, machine := range machines {
		if err := cp.call(ctx, machine, use); err != nil {
			return err
		}
	}
	return nil
}

func (cp *controlPlane) checkServices(ctx context.Context) error {
	return cp.callEach(ctx, cp.machines, func(ctx context.Context, c *talos.Client) error {
		reply, err := c.ServiceList(ctx)
		for _, message := range reply.GetMessages() {
			for _, service := range message.GetServices() {
				if health := service.GetHealth(); !health.GetUnknown() && !health.GetHealthy() {
					return fmt.Errorf("the service %s is not healthy", service.GetId())
				}
			}
		}
		return err
	})
}

// allBooted reads each stage, where upstream listens to events for five seconds.
func (cp *controlPlane) allBooted(ctx context.Context) bool {
	return cp.callEach(ctx, cp.machines, func(ctx context.Context, c *talos.Client) error {
		status, err := safe.StateGetByID[*runtime.MachineStatus](ctx, c.COSI, runtime.MachineStatusID)
		if err == nil && status.TypedSpec().Stage == runtime.MachineStageBooting {
			return fmt.Errorf("the stage is %s", status.TypedSpec().Stage)
		}
		return err
	}) == nil
}
