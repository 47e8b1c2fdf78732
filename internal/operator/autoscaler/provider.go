package autoscaler

import (
	"context"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/autoscaler/wire"
)

// conflicts fits in the autoscaler's deadline. A pool that grows has its Roster written often.
var conflicts = wait.Backoff{Duration: 5 * time.Millisecond, Factor: 1.4, Jitter: 0.5, Steps: 16}

// provider answers each call from the caller's own Roster.
type provider struct {
	wire.UnimplementedCloudProviderServer
	*callers
}

func newProvider(c client.Client, l limits) *provider {
	return &provider{callers: &callers{client: c, limits: l, known: map[identity]*caller{}}}
}

func (p *provider) roster(ctx context.Context) (*v1alpha1.Roster, error) {
	c, err := p.admit(ctx)
	if err != nil {
		return nil, err
	}
	return c.read(ctx)
}

func (p *provider) pool(ctx context.Context, id string) (*v1alpha1.Roster, *v1alpha1.RosterPool, error) {
	r, err := p.roster(ctx)
	if err != nil {
		return nil, nil, err
	}
	pool, err := autoscaled(r, id)
	return r, pool, err
}

// update makes an edit in one write, which fails if the Roster has changed since it was read.
func (p *provider) update(ctx context.Context, id string, change edit) (*wire.Empty, error) {
	err := retry.RetryOnConflict(conflicts, func() error {
		before, _, err := p.pool(ctx, id)
		if err != nil {
			return err
		}
		r := before.DeepCopy()
		if err := change(r, r.Pool(id)); err != nil || equality.Semantic.DeepEqual(before, r) {
			return err
		}
		return p.client.Update(ctx, r)
	})
	if _, isOurs := status.FromError(err); !isOurs {
		err = status.Errorf(codes.Unavailable, "write the Roster: %v", err)
	}
	return &wire.Empty{}, err
}

// Refresh has nothing to do, but tells a caller whose cluster is gone.
func (p *provider) Refresh(ctx context.Context, _ *wire.Empty) (*wire.Empty, error) {
	_, err := p.roster(ctx)
	return &wire.Empty{}, err
}

func (p *provider) Cleanup(ctx context.Context, e *wire.Empty) (*wire.Empty, error) {
	return p.Refresh(ctx, e)
}

func (p *provider) GPULabel(ctx context.Context, e *wire.Empty) (*wire.Empty, error) {
	return p.Refresh(ctx, e)
}

func (p *provider) GetAvailableGPUTypes(ctx context.Context, e *wire.Empty) (*wire.Empty, error) {
	return p.Refresh(ctx, e)
}

func (p *provider) NodeGroups(ctx context.Context, _ *wire.Empty) (*wire.Groups, error) {
	r, err := p.roster(ctx)
	if err != nil {
		return nil, err
	}
	return &wire.Groups{Groups: groups(r)}, nil
}

func (p *provider) NodeGroupForNode(ctx context.Context, q *wire.NodeQuery) (*wire.GroupAnswer, error) {
	c, err := p.admit(ctx)
	if err != nil {
		return nil, err
	}
	r, err := c.recall(ctx)
	if err != nil {
		return nil, err
	}
	return &wire.GroupAnswer{Group: groupOf(r, q.GetNode())}, nil
}

func (p *provider) NodeGroupTargetSize(ctx context.Context, q *wire.GroupQuery) (*wire.TargetSize, error) {
	_, pool, err := p.pool(ctx, q.GetId())
	if err != nil {
		return nil, err
	}
	return &wire.TargetSize{Size: pool.Size}, nil
}

func (p *provider) NodeGroupIncreaseSize(ctx context.Context, q *wire.Resize) (*wire.Empty, error) {
	return p.update(ctx, q.GetId(), increase(q.GetDelta()))
}

func (p *provider) NodeGroupDecreaseTargetSize(ctx context.Context, q *wire.Resize) (*wire.Empty, error) {
	return p.update(ctx, q.GetId(), decrease(q.GetDelta()))
}

func (p *provider) NodeGroupDeleteNodes(ctx context.Context, q *wire.Deletion) (*wire.Empty, error) {
	if len(q.GetNodes()) > mostNodes {
		return nil, status.Errorf(codes.InvalidArgument, "no pool has more than %d Nodes to delete", mostNodes)
	}
	return p.update(ctx, q.GetId(), remove(q.GetNodes()))
}

func (p *provider) NodeGroupNodes(ctx context.Context, q *wire.GroupQuery) (*wire.Instances, error) {
	r, pool, err := p.pool(ctx, q.GetId())
	if err != nil {
		return nil, err
	}
	return &wire.Instances{Instances: instances(r, pool)}, nil
}

func (p *provider) NodeGroupTemplateNodeInfo(ctx context.Context, q *wire.GroupQuery) (*wire.Template, error) {
	_, pool, err := p.pool(ctx, q.GetId())
	if err != nil {
		return nil, err
	} else if pool.Template == nil {
		// This code says that the group has no template, and not that the provider is failing.
		return nil, status.Errorf(codes.Unimplemented, "what a machine of the pool %s has is not known yet", pool.Name)
	}
	node, err := templateNode(pool.Name, pool.Template).Marshal()
	if err != nil {
		return nil, status.Errorf(codes.Internal, "encode the Node: %v", err)
	}
	return &wire.Template{NodeInfo: node, NodeBytes: node}, nil
}
