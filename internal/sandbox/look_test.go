package sandbox_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/resource/meta"
	"github.com/cosi-project/runtime/pkg/safe"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/google/go-cmp/cmp"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"google.golang.org/protobuf/types/known/emptypb"
)

var empty = &emptypb.Empty{}

func differs[T any](got, want T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("(-want +got):\n%s", diff)
	}
	return nil
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if err := differs(got, want); err != nil {
		t.Error(err)
	}
}

func get[T meta.ResourceWithRD](t *testing.T, c *client.Client, id string) (T, error) {
	t.Helper()
	return safe.StateGetByID[T](bounded(t), c.COSI, id)
}

func wantAbsent[T meta.ResourceWithRD](t *testing.T, c *client.Client, id string) {
	t.Helper()
	if found, err := get[T](t, c, id); !state.IsNotFoundError(err) {
		t.Errorf("got %T %q (error %v), want none", found, id, err)
	}
}

func count[T meta.ResourceWithRD](t *testing.T, c *client.Client) int {
	t.Helper()
	list := must(safe.StateListAll[T](bounded(t), c.COSI))(t)
	return list.Len()
}

func configText(t *testing.T, c *client.Client, id resource.ID) string {
	t.Helper()
	return string(must(must(get[*config.MachineConfig](t, c, id))(t).Provider().Bytes())(t))
}

func machineStatus(t *testing.T, c *client.Client) runtime.MachineStatusSpec {
	t.Helper()
	return *must(get[*runtime.MachineStatus](t, c, runtime.MachineStatusID))(t).TypedSpec()
}

func awaitStage(t *testing.T, c *client.Client, want runtime.MachineStage) {
	t.Helper()
	eventually(t, func() error {
		status, err := get[*runtime.MachineStatus](t, c, runtime.MachineStatusID)
		if err != nil {
			return err
		}
		return differs(status.TypedSpec().Stage, want)
	})
}

// awaitService returns the last event of a service once it is in the given state.
func awaitService(t *testing.T, c *client.Client, id, state string, healthy bool) (event string) {
	t.Helper()
	eventually(t, func() error {
		found, err := c.ServiceInfo(bounded(t), id)
		if err != nil || len(found) == 0 {
			return errors.Join(fmt.Errorf("no service %s", id), err)
		}
		service := found[0].Service
		events := service.GetEvents().GetEvents()
		event = events[len(events)-1].GetMsg()
		if service.GetState() != state || service.GetHealth().GetHealthy() != healthy {
			return fmt.Errorf("%s is %s: %s", id, service.GetState(), event)
		}
		return nil
	})
	return event
}

func bootID(t *testing.T, c *client.Client) string {
	t.Helper()
	return string(must(io.ReadAll(must(c.Read(bounded(t), "/proc/sys/kernel/random/boot_id"))(t)))(t))
}

func etcdFiles(t *testing.T, c *client.Client) (names []string, err error) {
	t.Helper()
	files, err := collect(c.MachineClient.List(bounded(t), &machine.ListRequest{Root: "/var/lib/etcd"}))
	for _, file := range files {
		names = append(names, file.GetRelativeName())
	}
	return names, err
}

func members(ctx context.Context, c *client.Client, local bool) ([]*machine.EtcdMember, error) {
	resp, err := c.EtcdMemberList(ctx, &machine.EtcdMemberListRequest{QueryLocal: local})
	if err != nil {
		return nil, err
	}
	return resp.GetMessages()[0].GetMembers(), nil
}

// roster maps each member's name to whether it votes.
func roster(t *testing.T, c *client.Client, local bool) (map[string]bool, error) {
	t.Helper()
	all, err := members(within(t, 3*time.Second), c, local)
	votes := map[string]bool{}
	for _, member := range all {
		votes[member.GetHostname()] = !member.GetIsLearner()
	}
	return votes, err
}

func awaitRoster(t *testing.T, c *client.Client, want map[string]bool) {
	t.Helper()
	eventually(t, func() error {
		got, err := roster(t, c, true)
		return errors.Join(err, differs(got, want))
	})
}

func etcdStatus(t *testing.T, c *client.Client) *machine.EtcdMemberStatus {
	t.Helper()
	return must(c.EtcdStatus(bounded(t)))(t).GetMessages()[0].GetMemberStatus()
}

func snapshot(ctx context.Context, c *client.Client) (data []byte, err error) {
	chunks, err := collect(c.MachineClient.EtcdSnapshot(ctx, &machine.EtcdSnapshotRequest{}))
	for _, chunk := range chunks {
		data = append(data, chunk.GetBytes()...)
	}
	return data, err
}

func serverCertificate(t *testing.T, address string) (*x509.Certificate, error) {
	t.Helper()
	return certificateAt(t, net.JoinHostPort(address, "50000"))
}

func certificateAt(t *testing.T, hostPort string) (*x509.Certificate, error) {
	t.Helper()
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}}}
	conn, err := dialer.DialContext(bounded(t), "tcp", hostPort)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()
	return conn.(*tls.Conn).ConnectionState().PeerCertificates[0], nil
}

func subjectNames(cert *x509.Certificate) string {
	return strings.Trim(fmt.Sprint(cert.DNSNames, cert.IPAddresses), "[]")
}

func refuses(t *testing.T, address string) error {
	t.Helper()
	if _, err := serverCertificate(t, address); !errors.Is(err, syscall.ECONNREFUSED) {
		return errors.Join(fmt.Errorf("%s does not refuse connections", address), err)
	}
	return nil
}

func awaitClosed(t *testing.T, address string) {
	t.Helper()
	eventually(t, func() error { return refuses(t, address) })
}

// wantClosed expects the port to close, and to stay so for longer than a reboot takes.
func wantClosed(t *testing.T, address string) {
	t.Helper()
	awaitClosed(t, address)
	time.Sleep(1500 * time.Millisecond)
	ok(t, refuses(t, address))
}

// calls holds requests that several tables send. Each is harmless or is refused.
var calls = map[string]func(context.Context, *client.Client) error{
	"Version":     func(ctx context.Context, c *client.Client) error { return errOf(c.Version(ctx)) },
	"Hostname":    func(ctx context.Context, c *client.Client) error { return errOf(c.MachineClient.Hostname(ctx, empty)) },
	"ServiceList": func(ctx context.Context, c *client.Client) error { return errOf(c.ServiceList(ctx)) },
	"Memory":      func(ctx context.Context, c *client.Client) error { return errOf(c.Memory(ctx)) },
	"SystemStat": func(ctx context.Context, c *client.Client) error {
		return errOf(c.MachineClient.SystemStat(ctx, empty))
	},
	"Events": func(ctx context.Context, c *client.Client) error {
		return errOf(collect(c.MachineClient.Events(ctx, &machine.EventsRequest{})))
	},
	"Dmesg": func(ctx context.Context, c *client.Client) error {
		return errOf(collect(c.MachineClient.Dmesg(ctx, &machine.DmesgRequest{})))
	},
	"Read": func(ctx context.Context, c *client.Client) error {
		return errOf(collect(c.MachineClient.Read(ctx, &machine.ReadRequest{Path: "/etc/os-release"})))
	},
	"Kubeconfig": func(ctx context.Context, c *client.Client) error {
		return errOf(collect(c.MachineClient.Kubeconfig(ctx, empty)))
	},
	"MachineStatus": func(ctx context.Context, c *client.Client) error {
		return errOf(c.COSI.Get(ctx, runtime.NewMachineStatus().Metadata()))
	},
	"MachineConfig": func(ctx context.Context, c *client.Client) error {
		return errOf(c.COSI.Get(ctx, resource.NewMetadata("config", config.MachineConfigType, "v1alpha1", resource.VersionUndefined)))
	},
	"OSRootSecrets": func(ctx context.Context, c *client.Client) error {
		return errOf(c.COSI.Get(ctx, resource.NewMetadata("secrets", "OSRootSecrets.secrets.talos.dev", "os", resource.VersionUndefined)))
	},
	"ApplyConfiguration": func(ctx context.Context, c *client.Client) error {
		return errOf(c.ApplyConfiguration(ctx, &machine.ApplyConfigurationRequest{DryRun: true}))
	},
	"GenerateClientConfiguration": func(ctx context.Context, c *client.Client) error {
		return errOf(c.GenerateClientConfiguration(ctx, &machine.GenerateClientConfigurationRequest{}))
	},
	"ServiceRestart": func(ctx context.Context, c *client.Client) error { return errOf(c.ServiceRestart(ctx, "kubelet")) },
	"Bootstrap": func(ctx context.Context, c *client.Client) error {
		return c.Bootstrap(ctx, &machine.BootstrapRequest{})
	},
	"EtcdMemberList": func(ctx context.Context, c *client.Client) error { return errOf(members(ctx, c, true)) },
	"EtcdStatus":     func(ctx context.Context, c *client.Client) error { return errOf(c.EtcdStatus(ctx)) },
	"EtcdAlarmList":  func(ctx context.Context, c *client.Client) error { return errOf(c.EtcdAlarmList(ctx)) },
	"EtcdSnapshot":   func(ctx context.Context, c *client.Client) error { return errOf(snapshot(ctx, c)) },
	"EtcdDefragment": func(ctx context.Context, c *client.Client) error { return errOf(c.EtcdDefragment(ctx)) },
	"EtcdRemoveMemberByID": func(ctx context.Context, c *client.Client) error {
		return c.EtcdRemoveMemberByID(ctx, &machine.EtcdRemoveMemberByIDRequest{MemberId: 12345})
	},
	"EtcdLeaveCluster": func(ctx context.Context, c *client.Client) error {
		return c.EtcdLeaveCluster(ctx, &machine.EtcdLeaveClusterRequest{})
	},
	"EtcdForfeitLeadership": func(ctx context.Context, c *client.Client) error {
		return errOf(c.EtcdForfeitLeadership(ctx, &machine.EtcdForfeitLeadershipRequest{}))
	},
	"Reboot":    func(ctx context.Context, c *client.Client) error { return c.Reboot(ctx) },
	"Shutdown":  func(ctx context.Context, c *client.Client) error { return c.Shutdown(ctx) },
	"Reset":     func(ctx context.Context, c *client.Client) error { return c.Reset(ctx, true, true) },
	"Rollback":  func(ctx context.Context, c *client.Client) error { return c.Rollback(ctx) },
	"MetaWrite": func(ctx context.Context, c *client.Client) error { return c.MetaWrite(ctx, 10, nil) },
	"Upgrade": func(ctx context.Context, c *client.Client) error {
		return errOf(c.MachineClient.Upgrade(ctx, &machine.UpgradeRequest{Stage: true, Force: true}))
	},
}

func send(t *testing.T, c *client.Client, name string) error {
	t.Helper()
	return calls[name](bounded(t), c)
}

func wantHangs(t *testing.T, c *client.Client, names ...string) {
	t.Helper()
	for _, name := range names {
		wantHang(t, func(ctx context.Context) error { return calls[name](ctx, c) })
	}
}
