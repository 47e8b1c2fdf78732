package talos

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	machineapi "github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"go.yaml.in/yaml/v4"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/version"
)

// Look reads what the machine at an address is and runs. It only reads, and
// never fails: a machine that cannot be read whole is Unreachable.
func (c *Client) Look(ctx context.Context, address netip.Addr) *facts.Machine {
	m, err := c.look(ctx, address)
	switch {
	case errors.Is(err, errForeign):
		return &facts.Machine{Address: address, State: facts.Foreign}
	case err != nil:
		return &facts.Machine{Address: address, State: facts.Unreachable, Problem: c.describe(err)}
	}
	return m
}

// steadyFor is how long a running machine's hardware and image are taken to be
// as they were, for as long as its connection lasts.
const steadyFor = time.Minute

// reader fills in one part of a machine's facts. Readers run side by side, so
// no two may write the same field.
type reader func(context.Context, *session, *facts.Machine) error

func (c *Client) look(ctx context.Context, address netip.Addr) (*facts.Machine, error) {
	if s := c.pool.take(address); s != nil {
		// A connection that has died says nothing about the machine. One that
		// has gone silent does.
		if m, err := c.lookOn(ctx, s, address); err == nil || status.Code(err) == codes.DeadlineExceeded {
			return m, err
		}
	}
	s, err := c.open(ctx, address)
	if err != nil {
		return nil, err
	}
	return c.lookOn(ctx, s, address)
}

// lookOn reads a machine, and then keeps or closes the session.
func (c *Client) lookOn(ctx context.Context, s *session, address netip.Addr) (m *facts.Machine, err error) {
	defer func() { c.release(s, err == nil) }()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()

	m = &facts.Machine{Address: address, State: s.state}
	if s.state == facts.Maintenance {
		return m, read(ctx, s, m, []reader{readIdentity, readNames, readImage, readDisks, c.readStatus, readVersionResource})
	}

	readers := []reader{readNames, c.readConfigs, c.readServices}
	if err := c.readFirst(ctx, s, m); err != nil {
		return nil, err
	}
	fresh := s.steady == nil || c.options.Now().After(s.steadyUntil)
	if fresh {
		readers = append(readers, readIdentity, readImage, readDisks, readVersion, readRole)
	} else {
		was := s.steady
		m.Identity, m.Links, m.System, m.Disks, m.SystemDisk, m.ControlPlane = was.Identity, was.Links, was.System, was.Disks, was.SystemDisk, was.ControlPlane
	}
	if err := read(ctx, s, m, readers); status.Code(err) == codes.PermissionDenied {
		return c.lookAtEtcd(ctx, s, address), nil
	} else if err != nil {
		return nil, err
	}
	// While it boots, a machine is still finding its disks and extensions.
	if fresh && m.Stage == facts.StageRunning {
		s.steady, s.steadyUntil = m, c.options.Now().Add(steadyFor)
	}

	if m.ControlPlane {
		return m, read(ctx, s, m, []reader{c.readEtcd, readStaticPods})
	}
	return m, nil
}

// readFirst reads the boot ID and the stage before anything else, so that the
// rest is from that boot and no earlier stage. It finds a silent machine quickly.
func (c *Client) readFirst(ctx context.Context, s *session, m *facts.Machine) (err error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()

	if s.steady != nil {
		m.BootID = s.steady.BootID
	} else if m.BootID, err = readBootID(ctx, s); err != nil {
		return err
	}
	return c.readStatus(ctx, s, m)
}

func read(ctx context.Context, s *session, m *facts.Machine, readers []reader) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range readers {
		group.Go(func() error { return r(ctx, s, m) })
	}
	return group.Wait()
}

func readBootID(ctx context.Context, s *session) (string, error) {
	var id strings.Builder
	stream, err := s.machine.Read(ctx, &machineapi.ReadRequest{Path: "/proc/sys/kernel/random/boot_id"})
	if err == nil {
		err = each(stream, func(data *common.Data) error {
			id.Write(data.GetBytes())
			return nil
		})
	}
	if absent(err) {
		return "", nil
	}
	return strings.TrimSpace(id.String()), err
}

func readVersion(ctx context.Context, s *session, m *facts.Machine) error {
	reply, err := s.machine.Version(ctx, &emptypb.Empty{})
	if err != nil {
		return err
	}
	if m.System.Talos, err = version.Parse(first(reply.GetMessages()).GetVersion().GetTag()); err != nil {
		return fmt.Errorf("read its Talos version: %w", err)
	}
	return nil
}

// readVersionResource serves maintenance mode, which has no Version call before 1.13.
func readVersionResource(ctx context.Context, s *session, m *facts.Machine) error {
	return get(ctx, s, "version", func(r *runtime.Version) {
		if v, err := version.Parse(r.TypedSpec().Version); err == nil {
			m.System.Talos = v
		}
	})
}

func readImage(ctx context.Context, s *session, m *facts.Machine) error {
	return errors.Join(
		get(ctx, s, runtime.PlatformMetadataID, func(r *runtime.PlatformMetadata) { m.System.Platform = r.TypedSpec().Platform }),
		get(ctx, s, runtime.SecurityStateID, func(r *runtime.SecurityState) { m.System.SecureBoot = r.TypedSpec().SecureBoot }),
		list(ctx, s, func(r *runtime.ExtensionStatus) {
			switch extension := r.TypedSpec().Metadata; extension.Name {
			case "schematic":
				m.System.Schematic, m.System.Overlay = extension.Version, overlayOf(extension.ExtraInfo)
			case "modules.dep":
			default:
				m.System.Extensions = append(m.System.Extensions, extension.Name)
			}
		}),
	)
}

// overlayOf reads the schematic that newer Factory images carry. Older ones
// carry none.
func overlayOf(schematic string) string {
	var parsed struct {
		Overlay struct {
			Name string `yaml:"name"`
		} `yaml:"overlay"`
	}
	_ = yaml.Unmarshal([]byte(schematic), &parsed)
	return parsed.Overlay.Name
}

func readNames(ctx context.Context, s *session, m *facts.Machine) error {
	return errors.Join(
		get(ctx, s, network.HostnameID, func(r *network.HostnameStatus) { m.Hostname = r.TypedSpec().FQDN() }),
		get(ctx, s, k8s.NodenameID, func(r *k8s.Nodename) { m.NodeName = r.TypedSpec().Nodename }),
	)
}

func readRole(ctx context.Context, s *session, m *facts.Machine) error {
	return get(ctx, s, config.MachineTypeID, func(r *config.MachineType) { m.ControlPlane = r.MachineType().IsControlPlane() })
}

func (c *Client) readStatus(ctx context.Context, s *session, m *facts.Machine) error {
	return get(ctx, s, runtime.MachineStatusID, func(r *runtime.MachineStatus) {
		m.Stage, m.Unmet = r.TypedSpec().Stage.String(), map[string]string{}
		for _, condition := range r.TypedSpec().Status.UnmetConditions {
			m.Unmet[condition.Name] = c.options.Scrubber.Scrub(condition.Reason)
		}
	})
}

func (c *Client) readServices(ctx context.Context, s *session, m *facts.Machine) error {
	reply, err := s.machine.ServiceList(ctx, &emptypb.Empty{})
	if err != nil {
		return err
	}
	m.Services = map[string]facts.Service{}
	for _, info := range first(reply.GetMessages()).GetServices() {
		service := facts.Service{State: info.GetState(), Healthy: info.GetState() == "Running" && info.GetHealth().GetHealthy()}
		if events := info.GetEvents().GetEvents(); !service.Healthy && len(events) > 0 {
			service.Message = c.options.Scrubber.Scrub(events[len(events)-1].GetMsg())
		}
		m.Services[info.GetId()] = service
	}
	return nil
}

// first returns the first element, or the zero value. A reply from one machine
// holds one message.
func first[T any](items []T) (item T) {
	if len(items) > 0 {
		return items[0]
	}
	return item
}
