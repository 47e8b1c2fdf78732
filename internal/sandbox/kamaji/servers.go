package kamaji

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"log/slog"
	"net/netip"
	"strings"
	"sync/atomic"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/plane"
)

// servers runs one API server for all the pods that have the same settings, so a
// rollout has two side by side. It is for one goroutine's use.
type servers struct {
	plane   *plane.Plane
	log     *slog.Logger
	changed func()
	// all is keyed by fingerprint.
	all      map[string]*server
	nextPort uint16
}

type server struct {
	at    netip.AddrPort
	ready atomic.Bool
	// published is set once the Deployment may have pods for it.
	published bool
	stop      func()
}

func newServers(p *plane.Plane, log *slog.Logger, changed func()) *servers {
	return &servers{plane: p, log: log, changed: changed, all: map[string]*server{}, nextPort: p.Endpoint().Port()}
}

func serverSpec(c controlPlane, address string) plane.Spec {
	network, args := c.Spec.NetworkProfile, c.Spec.ControlPlane.Deployment.ExtraArgs
	service := c.Name + "." + c.Namespace + ".svc"
	return plane.Spec{
		Version: c.Spec.Kubernetes.Version, Plugins: c.Spec.Kubernetes.AdmissionControllers,
		Names:  append([]string{"127.0.0.1", "localhost", c.Name, service, service + ".cluster.local", address, network.AdvertiseAddress}, network.CertSANs...),
		Domain: network.ClusterDomain, PodCIDRs: network.PodCIDRs, ServiceCIDRs: network.ServiceCIDRs,
		APIServerArgs: flags(append([]string{"--anonymous-auth=true"}, args.APIServer...)),
		ManagerArgs:   flags(args.ControllerManager), SchedulerArgs: flags(args.Scheduler),
	}
}

func flags(args []string) map[string]string {
	values := map[string]string{}
	for _, arg := range args {
		name, value, hasValue := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		if !hasValue {
			value = "true"
		}
		values[name] = value
	}
	return values
}

func fingerprint(spec plane.Spec) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(spec) // a Spec always encodes
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// ensure starts the server unless it runs. It restarts like a container when it exits.
func (s *servers) ensure(id string, spec plane.Spec) *server {
	if known := s.all[id]; known != nil {
		return known
	}
	one := &server{at: netip.AddrPortFrom(s.plane.Address(), s.nextPort)}
	s.all[id] = one
	s.nextPort++
	setReady := func(ready bool) {
		one.ready.Store(ready)
		s.changed()
	}
	one.stop = live.Go(context.Background(), func(ctx context.Context) {
		_ = live.Retry(ctx, pace.CrashBackOff, func() error { // ends with ctx
			defer setReady(false)
			err := s.plane.Run(ctx, spec, one.at.Port(), func(context.Context) error {
				s.log.Info("the API server is ready", "version", spec.Version)
				setReady(true)
				return nil
			})
			if ctx.Err() == nil {
				s.log.Warn("the control plane will retry", "error", err)
			}
			return err
		})
	})
	return one
}

// keep stops every server but those that are wanted.
func (s *servers) keep(wanted func(*server) bool) {
	for id, one := range s.all {
		if !wanted(one) {
			one.stop()
			delete(s.all, id)
		}
	}
}

// addresses returns where the ready servers are, by fingerprint.
func (s *servers) addresses() map[string]netip.AddrPort {
	addresses := map[string]netip.AddrPort{}
	for id, one := range s.all {
		if one.ready.Load() {
			addresses[id] = one.at
		}
	}
	return addresses
}
