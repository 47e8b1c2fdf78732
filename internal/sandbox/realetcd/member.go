package realetcd

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

// firstEntries bounds the wait for a new member's first log entries.
const firstEntries = 5 * time.Second

type member struct {
	etcd *embed.Etcd
	// release undoes what Start set up around the server, in reverse order.
	release []func()
}

// Start implements [backend.Etcd].
func (e *Etcd) Start(_ context.Context, spec backend.EtcdSpec) (backend.EtcdMember, error) {
	cfg, err := e.configure(spec)
	if err != nil {
		return nil, err
	}
	m := &member{}
	if err := e.launch(m, cfg); err != nil {
		m.Stop(false)
		return nil, err
	}
	return m, nil
}

func (e *Etcd) launch(m *member, cfg *embed.Config) (err error) {
	// etcd panics on a data directory that it cannot read.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("etcd crashed: %v", cause)
		}
	}()

	logFile, err := os.OpenFile(filepath.Join(e.dir, "etcd.log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	m.release = append(m.release, func() { _ = logFile.Close() })
	core := zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), logFile, zap.WarnLevel)
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(core, zap.WithFatalHook(zapcore.WriteThenPanic), zap.ErrorOutput(logFile)))

	fresh := !e.hasData()
	if m.etcd, err = embed.StartEtcd(cfg); err != nil {
		return err
	}
	m.release = append(m.release, m.etcd.Close)
	for port, backstage := range map[uint16]netip.AddrPort{constants.EtcdClientPort: e.client, constants.EtcdPeerPort: e.peer} {
		stop, err := lan.Forward(e.link, port, backstage)
		if err != nil {
			return err
		}
		m.release = append(m.release, stop)
	}

	// A member stopped before its first entries could never start again.
	if fresh {
		select {
		case <-m.etcd.Server.ReadyNotify():
		case <-m.etcd.Server.StopNotify():
		case <-time.After(firstEntries):
		}
	}
	return nil
}

func (e *Etcd) configure(spec backend.EtcdSpec) (*embed.Config, error) {
	if !lan.Reachable(spec.Address) {
		return nil, errors.New("the host has no loopback address to advertise")
	}
	tlsInfo, err := e.writeCertificates(spec)
	if err != nil {
		return nil, err
	}
	at := func(addr netip.AddrPort) []url.URL { return []url.URL{{Scheme: "https", Host: addr.String()}} }

	cfg := embed.NewConfig()
	cfg.Name = spec.Name
	cfg.Dir = e.dataDir()
	cfg.ListenClientUrls, cfg.ListenPeerUrls = at(e.client), at(e.peer)
	cfg.AdvertiseClientUrls = at(netip.AddrPortFrom(spec.Address, constants.EtcdClientPort))
	cfg.AdvertisePeerUrls = at(netip.AddrPortFrom(spec.Address, constants.EtcdPeerPort))
	cfg.ClientTLSInfo, cfg.PeerTLSInfo = tlsInfo, tlsInfo
	cfg.EnableGRPCGateway = false
	cfg.UnsafeNoFsync = true
	cfg.WatchProgressNotifyInterval = 5 * time.Second
	cfg.InitialCluster = spec.Name + "=" + peerURL(spec.Address)
	cfg.InitialClusterToken = e.token(cfg.InitialClusterToken)
	if len(spec.Join) > 0 {
		var peers []string
		for _, peer := range spec.Join {
			for _, u := range peer.GetPeerUrls() {
				peers = append(peers, peer.GetHostname()+"="+u)
			}
		}
		cfg.InitialCluster, cfg.ClusterState = strings.Join(peers, ","), embed.ClusterStateFlagExisting
	}
	return cfg, nil
}

func (e *Etcd) writeCertificates(spec backend.EtcdSpec) (transport.TLSInfo, error) {
	pair, err := pki.Issue(spec.CA, pki.Request{
		CommonName: spec.Name, Names: append([]string{spec.Address.String()}, spec.Names...),
		Server: true, Client: true, Lifetime: pki.Year,
	})
	if err != nil {
		return transport.TLSInfo{}, err
	}
	info := transport.TLSInfo{
		CertFile:       filepath.Join(e.dir, "etcd.crt"),
		KeyFile:        filepath.Join(e.dir, "etcd.key"),
		TrustedCAFile:  filepath.Join(e.dir, "etcd-ca.crt"),
		ClientCertAuth: true,
		// Every peer dials from 127.0.0.1, which is in nobody's certificate.
		SkipClientSANVerify: true,
	}
	return info, errors.Join(
		os.WriteFile(info.CertFile, pair.Crt, 0o600),
		os.WriteFile(info.KeyFile, pair.Key, 0o600),
		os.WriteFile(info.TrustedCAFile, spec.CA.Crt, 0o600),
	)
}

func (m *member) ID() uint64 { return uint64(m.etcd.Server.MemberID()) }

func (m *member) ClusterID() uint64 { return uint64(m.etcd.Server.Cluster().ID()) }

func (m *member) Voters() (ids []uint64) {
	for _, peer := range m.etcd.Server.Cluster().Members() {
		if !peer.IsLearner {
			ids = append(ids, uint64(peer.ID))
		}
	}
	return ids
}

func (m *member) Exited() <-chan struct{} { return m.etcd.Server.StopNotify() }

// Stop halts the server and drops its clients before it closes the rest, which
// would otherwise wait for their watches.
func (m *member) Stop(graceful bool) {
	switch {
	case m.etcd == nil:
	case graceful:
		m.etcd.Server.Stop()
	default:
		m.etcd.Server.HardStop()
	}
	for _, release := range slices.Backward(m.release) {
		release()
	}
}
