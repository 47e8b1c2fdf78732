package sandbox_test

import (
	"context"
	"crypto/tls"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cosi-project/runtime/pkg/resource"
	"github.com/cosi-project/runtime/pkg/state"
	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/etcd"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"
	"k8s.io/client-go/tools/clientcmd"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestRoles(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 2, Containers: true}).withoutKubernetes(t)
	admin := r.configure(t, 0, r.controlPlane(t, 0))
	bootstrap(t, admin)

	for names, allowed := range map[string][]role.Role{
		"Version Hostname ServiceList MachineStatus": {role.Reader, role.Operator},
		"EtcdMemberList EtcdStatus EtcdAlarmList":    {role.Reader, role.Operator, role.EtcdBackup},
		"EtcdSnapshot":                  {role.Operator, role.EtcdBackup},
		"EtcdDefragment ServiceRestart": {role.Operator},
		`MachineConfig OSRootSecrets Read Kubeconfig ApplyConfiguration Bootstrap EtcdRemoveMemberByID EtcdLeaveCluster
		 EtcdForfeitLeadership GenerateClientConfiguration Upgrade Reset`: nil,
	} {
		for _, as := range []role.Role{role.Reader, role.Operator, role.EtcdBackup} {
			c := dial(t, client.WithConfig(r.talosconfig(r.at(0), r.certificate(t, as))))
			for name := range strings.FieldsSeq(names) {
				t.Run(string(as)+" "+name, func(t *testing.T) {
					// Naming the node makes apid forward the call, roles and all.
					err := calls[name](client.WithNode(bounded(t), r.at(0)), c)
					if slices.Contains(allowed, as) {
						ok(t, err)
					} else {
						wantStatus(t, err, codes.PermissionDenied, "not authorized")
					}
				})
			}
		}
	}
	t.Run("only an operator may reboot or shut down", func(t *testing.T) {
		for as, code := range map[role.Role]codes.Code{role.Reader: codes.PermissionDenied, role.EtcdBackup: codes.PermissionDenied, role.Operator: codes.FailedPrecondition} {
			c := dial(t, client.WithConfig(r.talosconfig(r.at(0), r.certificate(t, as))))
			wantStatus(t, send(t, c, "Reboot"), code)
			wantStatus(t, send(t, c, "Shutdown"), code)
		}
	})
	t.Run("a control plane issues any role", func(t *testing.T) {
		req := &machine.GenerateClientConfigurationRequest{Roles: []string{"os:bogus"}, CrtTtl: durationpb.New(time.Hour)}
		issued := must(admin.GenerateClientConfiguration(bounded(t), req))(t).GetMessages()[0]
		wantEqual(t, must(tls.X509KeyPair(issued.GetCrt(), issued.GetKey()))(t).Leaf.Subject.Organization, []string{"os:bogus"})
		wantStatus(t, send(t, admin, "GenerateClientConfiguration"), codes.InvalidArgument, "crt_ttl should be positive")
		wantStatus(t, send(t, r.configure(t, 1, r.worker(t, 1)), "GenerateClientConfiguration"), codes.FailedPrecondition,
			"client configuration (talosconfig) can't be generated on worker nodes")
	})
}

func TestProxying(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 4, Containers: true})
	c, worker := r.configure(t, 0, r.controlPlane(t, 0)), r.configure(t, 1, r.worker(t, 1))
	closed, blank := r.at(2), r.at(3)
	must(apply(t, insecure(t, closed), auto(r.worker(t, 2, "machine: {token: abcdef.0123456789abcdef}"))))(t)
	awaitClosed(t, closed)
	versionOf := func(t *testing.T, c *client.Client, node string) (*machine.VersionResponse, error) {
		t.Helper()
		return c.MachineClient.Version(client.WithNode(bounded(t), node), empty)
	}

	t.Run("one node answers without metadata", func(t *testing.T) {
		reply := must(c.MachineClient.Hostname(client.WithNode(bounded(t), r.at(1)), empty))(t).GetMessages()[0]
		wantEqual(t, reply.GetHostname(), "node-1")
		wantEqual(t, reply.GetMetadata() == nil, true)
	})
	t.Run("one node that is not there is unavailable", func(t *testing.T) {
		wantStatus(t, errOf(versionOf(t, c, closed)), codes.Unavailable,
			`connection error: desc = "transport: Error while dialing: dial tcp `+closed+`:50000: connect: connection refused"`)
		wantStatus(t, errOf(versionOf(t, c, r.Spare(t))), codes.Unavailable, "connect: no route to host")
		wantStatus(t, errOf(versionOf(t, c, blank)), codes.Unavailable, unknownAuthority)
		wantStatus(t, errOf(versionOf(t, c, r.at(1)+":50000")), codes.Internal, "invalid target")
	})
	t.Run("failures of several nodes are inside a successful reply", func(t *testing.T) {
		outcomes := func(c *client.Client) map[string]codes.Code {
			got := map[string]codes.Code{}
			for _, message := range must(c.MachineClient.Version(client.WithNodes(bounded(t), r.at(0), r.at(1), closed), empty))(t).GetMessages() {
				md := message.GetMetadata()
				got[md.GetHostname()] = codes.Code(md.GetStatus().GetCode())
				wantEqual(t, md.GetError() == "", message.GetVersion() != nil)
			}
			return got
		}
		wantEqual(t, outcomes(c), map[string]codes.Code{r.at(0): codes.OK, r.at(1): codes.OK, closed: codes.Unavailable})
		wantEqual(t, outcomes(dial(t, client.WithConfig(r.talosconfig(r.at(0), r.certificate(t, role.EtcdBackup))))),
			map[string]codes.Code{r.at(0): codes.PermissionDenied, r.at(1): codes.PermissionDenied, closed: codes.Unavailable})
		r.useTalosctl(t)
		wantText(t, r.talosctl(t, "version", "-n", r.at(1)+","+closed), "v1.12.6", "connection refused")
	})
	t.Run("resources cannot be asked of several nodes", func(t *testing.T) {
		wantStatus(t, calls["MachineStatus"](client.WithNodes(bounded(t), r.at(0), r.at(1)), c), codes.InvalidArgument,
			"one-2-many proxying is not supported for COSI methods")
	})
	t.Run("a worker does not forward", func(t *testing.T) {
		wantStatus(t, errOf(versionOf(t, worker, r.at(0))), codes.PermissionDenied, "no request forwarding")
		must(versionOf(t, worker, r.at(1)))(t)
	})
	t.Run("only a missing ID is not found", func(t *testing.T) {
		_, err := get[*runtime.Version](t, c, "nope")
		wantEqual(t, state.IsNotFoundError(err), true)
		wantText(t, err.Error(), "resource Versions.runtime.talos.dev(runtime/nope@undefined) doesn't exist")
		_, err = c.COSI.Get(bounded(t), resource.NewMetadata("runtime", "Nopes.runtime.talos.dev", "x", resource.VersionUndefined))
		wantStatus(t, err, codes.PermissionDenied, `resource type "Nopes.runtime.talos.dev" is not supported`)
	})
	t.Run("a cut link hangs until it heals", func(t *testing.T) {
		r.Fault(t, r.at(1), "blackhole")
		wantHang(t, func(ctx context.Context) error { return errOf(c.Version(client.WithNode(ctx, r.at(1)))) })
		wantHangs(t, worker, "Version")
		r.Fault(t, r.at(1), "heal")
		must(versionOf(t, c, r.at(1)))(t)
	})
	t.Run("a node that is back is still reported as away for a moment", func(t *testing.T) {
		r.Fault(t, r.at(1), "power-off")
		eventually(t, func() error {
			_, err := versionOf(t, c, r.at(1))
			return differs(err != nil && strings.Contains(err.Error(), "no route to host"), true)
		})
		r.Fault(t, r.at(1), "power-on")
		wantStatus(t, errOf(versionOf(t, c, r.at(1))), codes.Unavailable, "no route to host")
		eventually(t, func() error { return errOf(versionOf(t, c, r.at(1))) })
	})
}

func TestContainerHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 1, Containers: true}, noDiscovery).withoutKubernetes(t)
	c := r.configure(t, 0, r.controlPlane(t, 0))
	r.useTalosctl(t)

	t.Run("unmet conditions give reasons", func(t *testing.T) {
		wantEqual(t, machineStatus(t, c).Status.UnmetConditions, []runtime.UnmetCondition{
			{Name: "network", Reason: "waiting on: connectivity"},
			{Name: "services", Reason: "etcd not running"},
			{Name: "nodeReady", Reason: `node "node-0" status is not available yet`},
		})
	})
	t.Run("a kubeconfig is issued before bootstrap", func(t *testing.T) {
		kubeconfig := must(clientcmd.Load(must(c.Kubeconfig(bounded(t)))(t)))(t)
		wantEqual(t, kubeconfig.CurrentContext, "admin@test")
		user := kubeconfig.AuthInfos["admin@test"]
		cert := must(tls.X509KeyPair(user.ClientCertificateData, user.ClientKeyData))(t).Leaf
		wantEqual(t, cert.Subject.String(), "CN=admin,O=system:masters")
		wantEqual(t, cert.NotAfter.Sub(cert.NotBefore), 365*24*time.Hour)
	})
	t.Run("a watch sees a resource appear", func(t *testing.T) {
		ok(t, send(t, c, "Bootstrap"))
		must(c.COSI.WatchFor(within(t, patience), etcd.NewMember(etcd.NamespaceName, "local").Metadata(), state.WithEventTypes(state.Created)))(t)
	})
	t.Run("resources have Talos's owners and fields", func(t *testing.T) {
		awaitStage(t, c, runtime.MachineStageRunning)
		for what, want := range map[string][]string{
			"version version":       {"namespace: runtime", "owner: runtime.VersionController", "phase: running", "created:", "updated:", "version: v1.12.6"},
			"nodename nodename":     {"namespace: k8s", "owner: k8s.NodenameController", "nodename: node-0", "hostnameVersion:", "skipNodeRegistration: false"},
			"etcdmembers local":     {"namespace: etcd", "owner: etcd.MemberController", "memberID: ", etcd.FormatMemberID(etcdStatus(t, c).GetMemberId())},
			"services etcd":         {"owner: v1alpha1.ServiceController", "running: true", "healthy: true", "unknown: false"},
			"services":              {"id: apid", "id: containerd", "id: cri", "id: kubelet", "id: machined", "id: trustd"},
			"hostname hostname":     {"namespace: network", "owner: network.HostnameSpecController", "hostname: node-0", `domainname: ""`},
			"identities local":      {"namespace: cluster", "owner: cluster.NodeIdentityController", "nodeId:"},
			"mc v1alpha1":           {"namespace: config", "owner:\n", "talos.dev/yaml-spec: 1", "spec: |"},
			"machinestatus machine": {"owner: runtime.MachineStatusController", "stage: running", "ready: false", "reason: 'waiting on: connectivity'"},
		} {
			wantText(t, r.talosctl(t, append([]string{"get", "-n", r.at(0), "-o", "yaml"}, strings.Fields(what)...)...), want...)
		}
		wantEqual(t, count[*cluster.Member](t, c), 0)
	})
	t.Run("etcd is not controlled through the API", func(t *testing.T) {
		wantStatus(t, errOf(c.ServiceStart(bounded(t), "etcd")), codes.Unknown, `service "etcd" doesn't support start operation via API`)
		wantStatus(t, errOf(c.ServiceStop(bounded(t), "etcd")), codes.Unknown, `service "etcd" doesn't support stop operation via API`)
		wantStatus(t, errOf(c.ServiceRestart(bounded(t), "etcd")), codes.Unknown, `service "etcd" doesn't support restart operation via API`)
		ok(t, send(t, c, "ServiceRestart"))
	})
	t.Run("a missing image is not found", func(t *testing.T) {
		wantStatus(t, c.ImagePull(bounded(t), common.ContainerdNamespace_NS_CRI, "example.invalid/kube-apiserver:v1.34.3"), codes.NotFound,
			"error pulling image: 1 error(s) occurred:\n\tfailed to pull image", ": not found")
	})
	t.Run("what needs a real machine is refused", func(t *testing.T) {
		for name := range strings.FieldsSeq("Reboot Shutdown Upgrade Rollback MetaWrite") {
			wantStatus(t, send(t, c, name), codes.FailedPrecondition, "method is not supported in container mode")
		}
		wantStatus(t, c.ResetGeneric(bounded(t), wipe("EPHEMERAL")), codes.Unknown, `failed to reset: volume "EPHEMERAL" is not located`)
	})
	t.Run("a reset stops the container and wipes nothing", func(t *testing.T) {
		reply := must(c.ResetGenericWithResponse(bounded(t), &machine.ResetRequest{Graceful: true, Reboot: true}))(t)
		wantEqual(t, reply.GetMessages()[0].GetActorId() != "", true)
		wantClosed(t, r.at(0))
		r.Fault(t, r.at(0), "power-on")
		awaitRoster(t, c, map[string]bool{"node-0": true})
	})
}

func wipe(labels ...string) *machine.ResetRequest {
	req := &machine.ResetRequest{Reboot: true}
	for _, label := range labels {
		req.SystemPartitionsToWipe = append(req.SystemPartitionsToWipe, &machine.ResetPartitionSpec{Label: label, Wipe: true})
	}
	return req
}
