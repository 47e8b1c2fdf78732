package realetcd

import (
	"context"
	"crypto/tls"
	"io"
	"net/netip"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/constants"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"lemnos.dev/lemnos/internal/sandbox/backend"
	"lemnos.dev/lemnos/internal/sandbox/pace"
	"lemnos.dev/lemnos/internal/sandbox/pki"
)

type client struct {
	etcd *clientv3.Client
}

// Connect implements [backend.Etcd].
func (e *Etcd) Connect(ca *pki.Pair, endpoints []string) (backend.EtcdClient, error) {
	c, err := e.connect(ca, endpoints)
	if err != nil {
		return nil, err
	}
	return client{c}, nil
}

// Put writes a key through the member at address.
func (e *Etcd) Put(ctx context.Context, ca *pki.Pair, address netip.Addr, key string, value []byte) error {
	c, err := e.connect(ca, []string{netip.AddrPortFrom(address, constants.EtcdClientPort).String()})
	if err != nil {
		return err
	}
	defer client{c}.Close()
	ctx, cancel := context.WithTimeout(ctx, pace.EtcdAttempt)
	defer cancel()
	_, err = c.Put(ctx, key, string(value))
	return err
}

func (e *Etcd) connect(ca *pki.Pair, endpoints []string) (*clientv3.Client, error) {
	pair, err := pki.Issue(ca, pki.Request{CommonName: "talos", Client: true, Lifetime: pki.Year})
	if err != nil {
		return nil, err
	}
	cert, err := pki.TLS(pair)
	if err != nil {
		return nil, err
	}
	return clientv3.New(clientv3.Config{
		Endpoints: endpoints,
		TLS:       &tls.Config{Certificates: []tls.Certificate{cert}, RootCAs: pki.Pool(ca.Crt), MinVersion: tls.VersionTLS12},
		Logger:    zap.NewNop(),
		// A fifth of the default, which sets how soon "no leader" comes back.
		MaxUnaryRetries: 20,
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(e.link.Dial),
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff:           backoff.Config{BaseDelay: pace.Retry, MaxDelay: pace.Retry, Multiplier: 1},
				MinConnectTimeout: pace.EtcdAttempt,
			}),
		},
	})
}

func (c client) Close() { _ = c.etcd.Close() }

func (c client) Members(ctx context.Context) ([]*machine.EtcdMember, error) {
	resp, err := c.etcd.MemberList(clientv3.WithRequireLeader(ctx))
	if err != nil {
		return nil, err
	}
	return members(resp.Members), nil
}

func (c client) AddLearner(ctx context.Context, address netip.Addr) (uint64, []*machine.EtcdMember, error) {
	resp, err := c.etcd.MemberAddAsLearner(clientv3.WithRequireLeader(ctx), []string{peerURL(address)})
	if err != nil {
		return 0, nil, err
	}
	return resp.Member.GetID(), members(resp.Members), nil
}

func (c client) Promote(ctx context.Context, id uint64) error {
	_, err := c.etcd.MemberPromote(ctx, id)
	return err
}

func (c client) Remove(ctx context.Context, id uint64) error {
	_, err := c.etcd.MemberRemove(clientv3.WithRequireLeader(ctx), id)
	return err
}

func (c client) Readdress(ctx context.Context, id uint64, address netip.Addr) error {
	_, err := c.etcd.MemberUpdate(clientv3.WithRequireLeader(ctx), id, []string{peerURL(address)})
	return err
}

func (c client) CheckQuorum(ctx context.Context) error {
	_, err := c.etcd.Get(ctx, "health")
	return err
}

func (c client) Status(ctx context.Context) (*machine.EtcdMemberStatus, error) {
	resp, err := c.etcd.Status(ctx, c.etcd.Endpoints()[0])
	if err != nil {
		return nil, err
	}
	return &machine.EtcdMemberStatus{
		MemberId: resp.Header.GetMemberId(), Leader: resp.Leader, IsLearner: resp.IsLearner, Errors: resp.Errors,
		DbSize: resp.DbSize, DbSizeInUse: resp.DbSizeInUse,
		RaftIndex: resp.RaftIndex, RaftTerm: resp.RaftTerm, RaftAppliedIndex: resp.RaftAppliedIndex,
	}, nil
}

func (c client) MoveLeader(ctx context.Context, to uint64) error {
	_, err := c.etcd.MoveLeader(ctx, to)
	return err
}

func (c client) Alarms(ctx context.Context) ([]*machine.EtcdMemberAlarm, error) {
	return alarms(c.etcd.AlarmList(ctx))
}

func (c client) Disarm(ctx context.Context) ([]*machine.EtcdMemberAlarm, error) {
	return alarms(c.etcd.AlarmDisarm(ctx, &clientv3.AlarmMember{}))
}

func (c client) Defragment(ctx context.Context) error {
	_, err := c.etcd.Defragment(ctx, c.etcd.Endpoints()[0])
	return err
}

func (c client) Snapshot(ctx context.Context) (io.ReadCloser, error) {
	resp, err := c.etcd.SnapshotWithVersion(ctx)
	if err != nil {
		return nil, err
	}
	return resp.Snapshot, nil
}

func (c client) Lead(ctx context.Context, key, candidate string, lead func(context.Context)) error {
	session, err := concurrency.NewSession(c.etcd, concurrency.WithContext(ctx), concurrency.WithTTL(int(pace.VIPLease/time.Second)))
	if err != nil {
		return err
	}
	defer func() {
		// Revoking the lease resigns. Without quorum it is left to expire.
		session.Orphan()
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pace.Retry)
		defer cancel()
		_, _ = c.etcd.Revoke(ctx, session.Lease())
	}()

	// A canceled campaign resigns under the client's own context, and so would
	// hang for as long as etcd is away. Closing the client ends that.
	won := make(chan error, 1)
	go func() { won <- concurrency.NewElection(session, key).Campaign(session.Ctx(), candidate) }()
	select {
	case err = <-won:
	case <-session.Done():
		err = rpctypes.ErrLeaseNotFound
	}
	if err == nil {
		lead(session.Ctx())
	}
	return err
}

func members(in []*etcdserverpb.Member) (out []*machine.EtcdMember) {
	for _, m := range in {
		out = append(out, &machine.EtcdMember{
			Id: m.GetID(), Hostname: m.GetName(), PeerUrls: m.GetPeerURLs(), ClientUrls: m.GetClientURLs(), IsLearner: m.GetIsLearner(),
		})
	}
	return out
}

func alarms(resp *clientv3.AlarmResponse, err error) ([]*machine.EtcdMemberAlarm, error) {
	if err != nil {
		return nil, err
	}
	var out []*machine.EtcdMemberAlarm
	for _, a := range resp.Alarms {
		out = append(out, &machine.EtcdMemberAlarm{MemberId: a.GetMemberID(), Alarm: machine.EtcdMemberAlarm_AlarmType(a.GetAlarm())})
	}
	return out, nil
}
