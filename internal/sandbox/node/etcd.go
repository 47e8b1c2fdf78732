package node

import (
	"context"
	"errors"
	"io/fs"
	"net/netip"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/config/machine"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

var errEtcdExited = errors.New(`task "etcd" failed: exit code 1`)

// etcdInput is what restarts the etcd service. A change of config does not.
type etcdInput struct {
	request etcdRequest
	address netip.Addr
}

func (b *boot) startEtcd() {
	follow(b, func(s state) (etcdInput, bool) {
		return etcdInput{s.etcd.request, s.address()}, s.mounted && s.isControlPlane() && !s.etcd.left
	}, b.runEtcd)
}

func (m *Machine) hasEtcdData() bool {
	entries, _ := fs.ReadDir(m.spec.Etcd.Data(), ".") // a missing directory holds nothing
	return len(entries) > 0
}

func (b *boot) runEtcd(ctx context.Context, in etcdInput) {
	b.setService("etcd", preparing, "Running pre state")
	b.update(func(s *state) { s.etcd.program = s.etcdProgram() })
	s := b.state.Get()
	spec := backend.EtcdSpec{Name: s.hostname(), Address: in.address, Names: s.names(s.seen, s.network.VIPs), CA: s.config.Cluster().Etcd().CA()}

	var err error
	founding := false
	switch {
	case b.hasEtcdData():
	case in.request.recover:
		err = b.restoreEtcd(spec, in.request.skipHashCheck)
	case in.request.count > 0 || s.config.Machine().Type() == machine.TypeInit:
		founding = true
	default:
		var learner uint64
		if learner, spec.Join, err = b.joinEtcd(ctx, spec); err == nil {
			// Only the run that added the learner promotes it. After a reboot it is stuck.
			defer live.Go(ctx, func(ctx context.Context) { b.promote(ctx, learner) })()
		}
	}
	if err != nil && ctx.Err() == nil {
		b.setService("etcd", failed, "Failed to run pre stage: "+err.Error())
		return
	}

	for pause := pace.EtcdStart; live.Sleep(ctx, pause) == nil; pause = pace.ServiceRestart {
		if err := b.runMember(ctx, spec, founding && !b.hasEtcdData()); ctx.Err() == nil {
			b.setCrashed(err)
		}
	}
	b.setFinished("etcd")
}

func (b *boot) setCrashed(err error) {
	b.setService("etcd", waiting, "Error running Containerd(etcd), going to restart forever: "+err.Error())
}

func (b *boot) restoreEtcd(spec backend.EtcdSpec, skipHashCheck bool) error {
	s := b.state.Get()
	if s.etcdUpload == nil {
		return errors.New("error verifying snapshot: stat " + uploadPath + ": no such file or directory")
	}
	if err := b.spec.Etcd.Restore(spec, s.etcdUpload, skipHashCheck); err != nil {
		return err
	}
	b.site.Referee.Founded(b.host(s), true)
	b.update(func(s *state) { s.etcdUpload = nil })
	return nil
}

// runMember is one life of the etcd process. A real member cannot be cut off
// from its peers, so it is stopped for as long as the link is; nobody can tell.
func (b *boot) runMember(ctx context.Context, spec backend.EtcdSpec, founding bool) error {
	// A crash loop restarts only the process: Talos neither joins again nor
	// gives up on the promotion.
	if b.state.Get().etcdHeld {
		b.setCrashed(errEtcdExited)
		if _, err := b.state.Wait(ctx, func(s state) bool { return !s.etcdHeld }); err != nil {
			return err
		}
	}
	member, err := b.startMember(ctx, spec)
	if err != nil {
		return err
	}
	if founding {
		b.site.Referee.Founded(b.host(b.state.Get()), false)
	}
	b.setService("etcd", running, "Started task etcd")
	id := member.ID()
	defer b.update(func(s *state) { s.etcd.healthyID, s.controlPlaneOn = 0, false })
	defer live.Go(ctx, func(ctx context.Context) { b.checkEtcd(ctx, id, spec.Address) })()

	for {
		if err := b.superviseMember(ctx, member, spec.Address); err != nil {
			return err
		}
		if _, err := b.state.Wait(ctx, func(s state) bool { return !s.cut }); err != nil {
			return err
		}
		if b.state.Get().etcdHeld {
			return errEtcdExited
		}
		if member, err = b.startMember(ctx, spec); err != nil {
			return err
		}
	}
}

// startMember fails if the program is older than the cluster. A member that has
// only just joined finds that out once it has started.
func (b *boot) startMember(ctx context.Context, spec backend.EtcdSpec) (backend.EtcdMember, error) {
	s, versions := b.state.Get(), &b.site.etcdVersions
	if err := versions.check(s.etcdCluster, s.etcd.program); err != nil {
		return nil, b.etcdRefused(err)
	}
	member, err := b.spec.Etcd.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	cluster := member.ClusterID()
	versions.started(cluster, member.ID(), s.etcd.program, s.etcdCluster == 0 && spec.Join == nil)
	b.update(func(s *state) { s.etcdCluster = cluster })
	if err := versions.check(cluster, s.etcd.program); err != nil {
		member.Stop(false)
		return nil, b.etcdRefused(err)
	}
	return member, nil
}

// etcdRefused logs why etcd exited. Talos's API tells only that it did.
func (b *boot) etcdRefused(reason error) error {
	b.log.Warn("etcd refuses to start", "reason", reason)
	return errEtcdExited
}

// superviseMember stops member when it exits, when ctx ends, or when the link
// is cut. Only the last is not an error.
func (b *boot) superviseMember(ctx context.Context, member backend.EtcdMember, address netip.Addr) error {
	host := b.host(b.state.Get())
	if lan.Reachable(address) {
		b.site.Referee.MemberUp(host, member.ID())
	}
	b.update(func(s *state) { s.etcd.member, s.etcd.clusterID = member, member.ClusterID() })
	defer func() {
		b.update(func(s *state) { s.etcd.member = nil })
		b.site.Referee.MemberDown(host)
		s := b.state.Get()
		member.Stop(b.ctx.Err() == nil && !s.cut && !s.etcdHeld && !s.etcd.left)
	}()

	for {
		s, changed := b.state.Watch()
		if s.etcdHeld {
			return errEtcdExited
		}
		if s.cut {
			return nil
		}
		news, poll := newsOf(member)
		if corrupt := member.Corrupt(); corrupt != s.etcd.corrupt {
			b.update(func(s *state) { s.etcd.corrupt = corrupt })
		}
		select {
		case <-changed:
		case <-news:
		case <-poll:
		case <-member.Exited():
			return errEtcdExited
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// newsOf returns two channels, of which one tells when to look at member again.
func newsOf(member backend.EtcdMember) (news <-chan struct{}, poll <-chan time.Time) {
	if herald, ok := member.(backend.EtcdHerald); ok {
		return herald.Changed(), nil
	}
	return nil, time.After(pace.AlarmNotice)
}

// checkEtcd makes a quorum read on Talos's schedule, so its verdict lags.
func (b *boot) checkEtcd(ctx context.Context, id uint64, address netip.Addr) {
	advertised := false
	for pause := pace.EtcdFirstCheck; live.Sleep(ctx, pause) == nil; {
		var news <-chan struct{}
		if herald, ok := b.state.Get().etcd.member.(backend.EtcdHerald); ok {
			news = herald.Changed()
		}
		attempt, cancel := context.WithTimeout(ctx, pace.EtcdCheckTimeout)
		err := b.withLocalEtcd(func(client backend.EtcdClient) error {
			err := client.CheckQuorum(attempt)
			if err == nil && !advertised {
				advertised = advertise(attempt, client, id, address) == nil
			}
			return err
		})
		cancel()
		if ctx.Err() != nil {
			return
		}
		if etcd := b.state.Get().etcd; err == nil && etcd.member != nil {
			b.site.etcdVersions.agree(etcd.clusterID, etcd.member.Voters())
		}
		b.recordEtcdCheck(id, err)

		// The checks before the news would all end like this one.
		checked := time.Now()
		if news != nil && (err != nil || advertised) {
			select {
			case <-news:
			case <-ctx.Done():
			}
		}
		pause = pace.EtcdCheckPeriod - time.Since(checked)%pace.EtcdCheckPeriod
	}
}

func (b *boot) recordEtcdCheck(id uint64, problem error) {
	if problem != nil {
		id = 0
	}
	if b.state.Get().etcd.healthyID != id {
		b.update(func(s *state) { s.etcd.healthyID, s.controlPlaneOn = id, s.controlPlaneOn || problem == nil })
	}
	b.setHealth("etcd", problem)
}
