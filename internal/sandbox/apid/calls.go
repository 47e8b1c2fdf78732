package apid

import (
	"context"
	"path"
	"slices"
	"strings"

	cosi "github.com/cosi-project/runtime/api/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/api/cluster"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/api/security"
	"github.com/siderolabs/talos/pkg/machinery/api/storage"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

// Call is a request that has reached the machine it was meant for.
type Call struct {
	Service, Method string
	// Request is nil for a stream.
	Request any
	// Serve runs the call. Unless reply is set, a stream's messages are dropped.
	Serve func(reply bool) error
}

// Interceptor decides what becomes of a call.
type Interceptor func(ctx context.Context, call Call) error

// Intercept returns the server options that pass every call through intercept.
func Intercept(intercept Interceptor) []grpc.ServerOption {
	newCall := func(fullMethod string, request any, serve func(bool) error) Call {
		return Call{Service: path.Base(path.Dir(fullMethod)), Method: path.Base(fullMethod), Request: request, Serve: serve}
	}
	return []grpc.ServerOption{
		grpc.ChainUnaryInterceptor(func(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (resp any, err error) {
			err = intercept(ctx, newCall(info.FullMethod, req, func(bool) (err error) {
				resp, err = handler(ctx, req)
				return err
			}))
			return resp, err
		}),
		grpc.ChainStreamInterceptor(func(srv any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
			return intercept(stream.Context(), newCall(info.FullMethod, nil, func(reply bool) error {
				return handler(srv, mutedUnless(reply, stream))
			}))
		}),
	}
}

type mutedStream struct{ grpc.ServerStream }

func mutedUnless(reply bool, stream grpc.ServerStream) grpc.ServerStream {
	if reply {
		return stream
	}
	return mutedStream{stream}
}

func (mutedStream) SendMsg(any) error { return nil }

var services = []*grpc.ServiceDesc{
	&machine.MachineService_ServiceDesc, &cluster.ClusterService_ServiceDesc, &storage.StorageService_ServiceDesc,
	&security.SecurityService_ServiceDesc, &cosi.State_ServiceDesc,
}

// IsMethod reports whether Talos has a method with this short name.
func IsMethod(name string) bool {
	return slices.ContainsFunc(services, func(s *grpc.ServiceDesc) bool {
		return slices.ContainsFunc(s.Methods, func(m grpc.MethodDesc) bool { return m.MethodName == name }) ||
			slices.ContainsFunc(s.Streams, func(m grpc.StreamDesc) bool { return m.StreamName == name })
	})
}

func streamsReplies(fullMethod string) bool {
	return slices.ContainsFunc(services, func(s *grpc.ServiceDesc) bool {
		return slices.ContainsFunc(s.Streams, func(m grpc.StreamDesc) bool {
			return m.ServerStreams && fullMethod == "/"+s.ServiceName+"/"+m.StreamName
		})
	})
}

var writes = strings.Fields(`ApplyConfiguration BlockDeviceWipe Bootstrap EtcdAlarmDisarm EtcdDefragment
	EtcdDowngradeCancel EtcdDowngradeEnable EtcdForfeitLeadership EtcdLeaveCluster EtcdRecover EtcdRemoveMemberByID
	ImagePull MetaDelete MetaWrite Reboot Reset Restart Rollback ServiceRestart ServiceStart ServiceStop Shutdown
	Upgrade Create Update Destroy`)

// IsWrite reports whether a method asks the machine to change.
func IsWrite(method string) bool { return slices.Contains(writes, method) }

// granted lists the methods open to each role besides os:admin, who may call any.
var granted = func() map[role.Role][]string {
	etcdReads := strings.Fields("EtcdAlarmList EtcdMemberList EtcdStatus")
	reads := slices.Concat(etcdReads, strings.Fields(`CPUFreqStats CPUInfo Containers DiskStats DiskUsage Disks Dmesg Events
		Get HealthCheck Hostname ImageList List LoadAvg Logs LogsContainers Memory Mounts Netstat NetworkDeviceStats
		Processes ServiceList Stats SystemStat Version Watch`))
	return map[role.Role][]string{
		role.Reader:     reads,
		role.EtcdBackup: slices.Concat(etcdReads, []string{"EtcdSnapshot"}),
		role.Operator: slices.Concat(reads, strings.Fields(`EtcdAlarmDisarm EtcdDefragment EtcdSnapshot ImagePull PacketCapture
			Reboot Restart ServiceRestart ServiceStart ServiceStop Shutdown`)),
	}
}()

// ErrNotAuthorized is the answer to any call that a role does not allow.
var ErrNotAuthorized = status.Error(codes.PermissionDenied, "not authorized")

const roleKey = "talos-role"

// IsAdmin reports whether the caller of a call that came through a [Server]
// has the role os:admin.
func IsAdmin(ctx context.Context) bool { return slices.Contains(roles(ctx), string(role.Admin)) }

func roles(ctx context.Context) []string { return metadata.ValueFromIncomingContext(ctx, roleKey) }

// callerRoles returns the roles of the certificate that a call came with. It takes
// an impersonator's word for them, if it names any.
func callerRoles(ctx context.Context) []string {
	caller, _ := peer.FromContext(ctx)
	info, _ := caller.AuthInfo.(credentials.TLSInfo) // apid speaks nothing but mutual TLS
	cert := info.State.PeerCertificates[0]
	if claimed := roles(ctx); len(claimed) > 0 && slices.Contains(cert.Subject.Organization, string(role.Impersonator)) {
		return claimed
	}
	// Naming no role at all would leave a forwarded call with the proxy's own.
	return append([]string{""}, cert.Subject.Organization...)
}

func authorize(ctx context.Context, method string) error {
	allowed := func(r string) bool { return slices.Contains(granted[role.Role(r)], method) }
	if !IsAdmin(ctx) && !slices.ContainsFunc(roles(ctx), allowed) {
		return ErrNotAuthorized
	}
	return nil
}

// AuthorizeAnonymous is the [Interceptor] of a machine in maintenance mode that
// takes every caller for a reader, and lets a reader prepare it.
func AuthorizeAnonymous(_ context.Context, call Call) error {
	if !slices.Contains(granted[role.Reader], call.Method) && call.Method != "ApplyConfiguration" && call.Method != "BlockDeviceWipe" {
		return ErrNotAuthorized
	}
	return call.Serve(true)
}
