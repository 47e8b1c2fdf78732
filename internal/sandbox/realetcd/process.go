package realetcd

import (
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

// process is one run of the embedded server.
type process struct {
	etcd *embed.Etcd
	// release undoes what was set up around the server, in reverse order.
	release []func()
}

func (e *Etcd) run(spec backend.EtcdSpec) (*process, error) {
	cfg, err := e.configure(spec)
	if err != nil {
		return nil, err
	}
	p := &process{}
	if err := e.launch(p, cfg); err != nil {
		p.stop(false)
		return nil, err
	}
	return p, nil
}

func (e *Etcd) launch(p *process, cfg *embed.Config) (err error) {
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
	p.release = append(p.release, func() { _ = logFile.Close() })
	core := zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), logFile, zap.WarnLevel)
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(core, zap.WithFatalHook(zapcore.WriteThenPanic), zap.ErrorOutput(logFile)))

	fresh := !e.hasData()
	if p.etcd, err = embed.StartEtcd(cfg); err != nil {
		return err
	}
	p.release = append(p.release, p.etcd.Close)
	for port, backstage := range map[uint16]netip.AddrPort{constants.EtcdClientPort: e.client, constants.EtcdPeerPort: e.peer} {
		stop, err := lan.Forward(e.link, port, backstage)
		if err != nil {
			return err
		}
		p.release = append(p.release, stop)
	}

	// A member stopped before its first entries could never start again.
	if fresh {
		select {
		case <-p.etcd.Server.ReadyNotify():
		case <-p.etcd.Server.StopNotify():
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
	e.provider.tuning(spec).apply(cfg)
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

// stop halts the server and drops its clients before it closes the rest, which
// would otherwise wait for their watches.
func (p *process) stop(graceful bool) {
	switch {
	case p.etcd == nil:
	case graceful:
		p.etcd.Server.Stop()
	default:
		p.etcd.Server.HardStop()
	}
	for _, release := range slices.Backward(p.release) {
		release()
	}
	p.release = nil
}
