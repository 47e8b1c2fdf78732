package sandbox_test

import (
	"crypto/x509"
	"strings"
	"testing"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/client"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/resources/cluster"
	"github.com/siderolabs/talos/pkg/machinery/resources/config"
	"github.com/siderolabs/talos/pkg/machinery/resources/hardware"
	"github.com/siderolabs/talos/pkg/machinery/resources/k8s"
	"github.com/siderolabs/talos/pkg/machinery/resources/network"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
	"github.com/siderolabs/talos/pkg/machinery/resources/v1alpha1"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/types/known/durationpb"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// The expectations for container hosts, here and in the files beside this one,
// are the answers that real Talos v1.12.6 gave in containers.

const (
	badYAML    = "machine: ["
	unknownKey = "version: v1alpha1\nmachine: {nope: true}\n"
	noHostDNS  = "machine: {features: {hostDNS: {enabled: false}}}"
)

func TestMaintenanceMode(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 2, Containers: true})
	c, valid := insecure(t, r.at(0)), r.controlPlane(t, 0)

	t.Run("the certificate names the maintenance service", func(t *testing.T) {
		cert := must(serverCertificate(t, r.at(0)))(t)
		name := must(get[*network.HostnameStatus](t, c, network.HostnameID))(t).TypedSpec().Hostname
		wantEqual(t, cert.Subject.CommonName, "maintenance-service.talos.dev")
		wantEqual(t, cert.Issuer.String(), "")
		wantEqual(t, cert.NotAfter.Sub(cert.NotBefore), 24*time.Hour)
		wantText(t, subjectNames(cert), name, r.at(0), "127.0.0.1")
	})
	t.Run("most calls are unimplemented", func(t *testing.T) {
		for name := range strings.FieldsSeq("Version Reset Upgrade MetaWrite") {
			wantStatus(t, send(t, c, name), codes.Unimplemented, "API is not implemented in maintenance mode")
		}
		for name := range strings.FieldsSeq("Hostname ServiceList Memory SystemStat Events Dmesg Bootstrap Kubeconfig EtcdMemberList EtcdStatus Reboot Shutdown") {
			wantStatus(t, send(t, c, name), codes.Unimplemented, "method "+name+" not implemented")
		}
		wantStatus(t, send(t, c, "GenerateClientConfiguration"), codes.Unimplemented,
			"client configuration (talosconfig) can't be generated in the maintenance mode")
	})
	t.Run("resources are readable, and the machine calls itself ready", func(t *testing.T) {
		status := machineStatus(t, c)
		wantEqual(t, status.Stage, runtime.MachineStageMaintenance)
		wantEqual(t, status.Status.Ready, true)
		wantEqual(t, must(get[*runtime.Version](t, c, "version"))(t).TypedSpec().Version, "v1.12.6")
		wantEqual(t, must(get[*config.MachineType](t, c, config.MachineTypeID))(t).MachineType().String(), "unknown")
		wantEqual(t, len(must(get[*cluster.Identity](t, c, "local"))(t).TypedSpec().NodeID), 44)
		wantEqual(t, must(get[*network.LinkStatus](t, c, "eth0"))(t).TypedSpec().HardwareAddr.String(), r.Hosts[0].MAC)
		must(get[*network.AddressStatus](t, c, "eth0/"+r.at(0)+"/24"))(t)
		must(get[*v1alpha1.Service](t, c, "machined"))(t)
		wantAbsent[*k8s.Nodename](t, c, k8s.NodenameID)
	})
	t.Run("a container has no disk and no UUID", func(t *testing.T) {
		wantEqual(t, len(must(c.Disks(bounded(t)))(t).GetMessages()[0].GetDisks()), 0)
		wantAbsent[*hardware.SystemInformation](t, c, hardware.SystemInformationID)
		wantEqual(t, r.Hosts[0].UUID, "")
	})
	t.Run("secrets are not readable", func(t *testing.T) {
		wantStatus(t, send(t, c, "MachineConfig"), codes.PermissionDenied, "not authorized")
		wantStatus(t, send(t, c, "OSRootSecrets"), codes.PermissionDenied, "not authorized")
	})
	t.Run("a client that checks the cluster CA fails", func(t *testing.T) {
		wantStatus(t, send(t, r.admin(t, r.at(0)), "Version"), codes.Unavailable, unknownAuthority)
	})
	t.Run("two modes are unsupported", func(t *testing.T) {
		for mode, name := range map[machine.ApplyConfigurationRequest_Mode]string{modeNoReboot: "no-reboot", modeStaged: "staged"} {
			_, err := apply(t, c, &machine.ApplyConfigurationRequest{Data: valid, Mode: mode})
			wantStatus(t, err, codes.Unimplemented, "apply configuration --mode='"+name+"' is not supported in maintenance mode")
		}
	})
	t.Run("a dry run has no diff", func(t *testing.T) {
		for _, mode := range []machine.ApplyConfigurationRequest_Mode{modeAuto, modeReboot, modeTry} {
			reply := must(apply(t, c, &machine.ApplyConfigurationRequest{Data: valid, Mode: mode, DryRun: true}))(t)
			wantEqual(t, reply.GetModeDetails(), "Dry run summary:\nNode is running in maintenance mode and does not have a config yet.")
		}
	})
	t.Run("a config that does not parse has no code", func(t *testing.T) {
		for data, message := range map[string]string{
			badYAML:    "decode error: yaml: line 1:",
			unknownKey: "error decoding document /v1alpha1/ (line 1): unknown keys found during decoding:",
			"":         "config not found",
		} {
			wantStatus(t, errOf(apply(t, c, auto([]byte(data)))), codes.Unknown, "failed to parse config: "+message)
		}
	})
	t.Run("a container needs host DNS", func(t *testing.T) {
		_, err := apply(t, c, auto(r.controlPlane(t, 0, noHostDNS)))
		wantStatus(t, err, codes.InvalidArgument, "configuration validation failed: 1 error occurred:", "hostDNS")
	})
	t.Run("a hostname alone takes effect", func(t *testing.T) {
		must(apply(t, c, auto([]byte(hostname("early")))))(t)
		wantEqual(t, must(get[*network.HostnameStatus](t, c, network.HostnameID))(t).TypedSpec().Hostname, "early")
		wantEqual(t, machineStatus(t, c).Stage, runtime.MachineStageMaintenance)
	})
	t.Run("a valid config gets an empty reply, and mutual TLS follows", func(t *testing.T) {
		reply := must(apply(t, c, auto(valid)))(t)
		wantEqual(t, reply.GetMode(), modeReboot)
		wantEqual(t, reply.GetModeDetails(), "")
		awaitService(t, r.admin(t, r.at(0)), "apid", "Running", true)
	})
	t.Run("a try is persisted and never reverted", func(t *testing.T) {
		data := r.controlPlane(t, 1)
		must(apply(t, insecure(t, r.at(1)), &machine.ApplyConfigurationRequest{Data: data, Mode: modeTry, TryModeTimeout: durationpb.New(time.Millisecond)}))(t)
		admin := r.admin(t, r.at(1))
		awaitService(t, admin, "kubelet", "Running", true)
		wantEqual(t, configText(t, admin, config.ActiveID), string(data))
		wantEqual(t, configText(t, admin, config.PersistentID), string(data))
	})
}

const unknownAuthority = "authentication handshake failed: tls: failed to verify certificate: x509: certificate signed by unknown authority"

func TestConnectingToAConfiguredHost(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandboxtest.Options{Hosts: 3, Containers: true}, noDiscovery)
	must(apply(t, insecure(t, r.at(1)), auto(r.worker(t, 1))))(t)
	must(apply(t, insecure(t, r.at(2)), auto(r.worker(t, 2, "machine: {token: abcdef.0123456789abcdef}"))))(t)

	t.Run("a worker's port is closed until a control plane has a config", func(t *testing.T) {
		wantClosed(t, r.at(1))
		r.configure(t, 0, r.controlPlane(t, 0))
		awaitService(t, r.admin(t, r.at(1)), "apid", "Running", true)
	})
	t.Run("a worker with the wrong token never opens its port", func(t *testing.T) {
		wantClosed(t, r.at(2))
	})
	t.Run("a client without a valid certificate is dropped", func(t *testing.T) {
		wantStatus(t, send(t, insecure(t, r.at(0)), "Version"), codes.Unavailable)
		expired := must(secrets.NewAdminCertificateAndKey(time.Now().Add(-time.Hour), r.secrets.Certs.OS, role.MakeSet(role.Admin), time.Minute))(t)
		wantStatus(t, send(t, dial(t, client.WithConfig(r.talosconfig(r.at(0), expired))), "Version"), codes.Unavailable)
	})
	t.Run("another cluster's talosconfig does not trust the host", func(t *testing.T) {
		other := &rig{secrets: must(newSecrets())(t)}
		wantStatus(t, send(t, other.admin(t, r.at(0)), "Version"), codes.Unavailable, unknownAuthority, "x509: Ed25519 verification failure")
	})
	t.Run("the certificate names the host", func(t *testing.T) {
		for i, name := range []string{"node-0", "node-1"} {
			cert := must(serverCertificate(t, r.at(i)))(t)
			wantEqual(t, cert.Subject.CommonName, name)
			wantEqual(t, cert.Issuer.String(), "O=talos")
			wantEqual(t, cert.NotAfter.Sub(cert.NotBefore), 24*time.Hour)
			wantEqual(t, cert.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth})
			wantEqual(t, subjectNames(cert), name+"] ["+r.at(i))
		}
	})
	t.Run("Version names the platform", func(t *testing.T) {
		version := must(r.admin(t, r.at(0)).Version(bounded(t)))(t).GetMessages()[0]
		wantEqual(t, []string{version.GetVersion().GetTag(), version.GetPlatform().GetName(), version.GetPlatform().GetMode()}, []string{"v1.12.6", "container", "container"})
		wantEqual(t, version.GetFeatures().GetRbac(), true)
	})
	t.Run("containers share their kernel's boot ID", func(t *testing.T) {
		wantEqual(t, bootID(t, r.admin(t, r.at(0))), bootID(t, r.admin(t, r.at(1))))
	})
}
