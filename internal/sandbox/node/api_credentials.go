package node

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	clientconfig "github.com/siderolabs/talos/pkg/machinery/client/config"
	"github.com/siderolabs/talos/pkg/machinery/config/generate/secrets"
	"github.com/siderolabs/talos/pkg/machinery/role"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// Kubeconfig needs only the config, so it answers before bootstrap.
func (a *machineAPI) Kubeconfig(_ *emptypb.Empty, stream machine.MachineService_KubeconfigServer) error {
	if err := a.boot.requireControlPlane("kubeconfig"); err != nil {
		return err
	}
	s := a.boot.state.Get()
	c := s.config.Cluster()
	admin := c.AdminKubeconfig()
	identity, err := pki.Issue(c.IssuingCA(), pki.Request{
		CommonName: admin.CommonName(), Organizations: []string{admin.CertOrganization()}, Client: true, Lifetime: admin.CertLifetime(),
	})
	if err != nil {
		return err
	}
	user := "admin@" + c.Name()
	kubeconfig, err := clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{c.Name(): {Server: c.Endpoint().String(), CertificateAuthorityData: s.kubernetesCAs()}},
		AuthInfos:      map[string]*api.AuthInfo{user: {ClientCertificateData: identity.Crt, ClientKeyData: identity.Key}},
		Contexts:       map[string]*api.Context{user: {Cluster: c.Name(), AuthInfo: user, Namespace: "default"}},
		CurrentContext: user,
	})
	if err != nil {
		return err
	}

	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipper)
	headerErr := files.WriteHeader(&tar.Header{Name: "kubeconfig", Size: int64(len(kubeconfig)), Mode: 0o600, ModTime: time.Now()})
	_, err = files.Write(kubeconfig)
	if err = errors.Join(headerErr, err, files.Close(), zipper.Close()); err != nil {
		return err
	}
	return stream.Send(&common.Data{Bytes: archive.Bytes()})
}

// GenerateClientConfiguration issues whatever roles it is asked for, known or not.
func (a *machineAPI) GenerateClientConfiguration(_ context.Context, req *machine.GenerateClientConfigurationRequest) (*machine.GenerateClientConfigurationResponse, error) {
	s := a.boot.state.Get()
	if !s.isControlPlane() {
		return nil, status.Error(codes.FailedPrecondition, "client configuration (talosconfig) can't be generated on worker nodes")
	}
	lifetime := req.GetCrtTtl().AsDuration()
	if lifetime <= 0 {
		return nil, status.Error(codes.InvalidArgument, "crt_ttl should be positive")
	}
	ca := s.config.Machine().Security().IssuingCA()
	roles, _ := role.Parse(req.GetRoles())
	identity, err := secrets.NewAdminCertificateAndKey(time.Now(), ca, roles, lifetime)
	if err != nil {
		return nil, err
	}
	name := s.config.Cluster().Name()
	if len(req.GetRoles()) == 1 {
		name = strings.TrimPrefix(req.GetRoles()[0], role.Prefix) + "@" + name
	}
	talosconfig, err := clientconfig.NewConfig(name, nil, ca.Crt, identity).Bytes()
	if err != nil {
		return nil, err
	}
	return &machine.GenerateClientConfigurationResponse{Messages: []*machine.GenerateClientConfiguration{{
		Ca: ca.Crt, Crt: identity.Crt, Key: identity.Key, Talosconfig: talosconfig,
	}}}, nil
}
