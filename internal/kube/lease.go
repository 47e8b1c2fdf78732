package kube

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"lemnos.dev/lemnos/internal/engine/run"
)

const (
	leaseName = "lemnos"
	// leaseDuration is how long a killed run keeps others out.
	leaseDuration = 15 * time.Second
)

// Lease implements run.Lock with a Lease in the managed cluster.
//
// client-go's leader election does not fit: it gives up when the API is away
// for a moment, which a run causes on purpose, and cannot confirm on demand.
type Lease struct {
	client *Client
	holder string
	dead   string

	// turn is held across each exchange with the API server.
	turn chan struct{}
	held bool
	// A Lease has expired when its version stays the same for its duration on
	// our own clock, so that clocks need not agree.
	seenVersion string
	seenAt      time.Time
}

// Lease returns the cluster's lock. The holder's name is shown to other runs
// and must be unique to this one. A Lease held by dead, a run known to have
// ended, is taken without waiting.
func (c *Client) Lease(holder, dead string) *Lease {
	return &Lease{client: c, holder: holder, dead: dead, turn: make(chan struct{}, 1)}
}

// Hold implements run.Lock.
func (l *Lease) Hold(ctx context.Context) error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()

	err := l.client.use(ctx, l.hold)
	if raced(err) {
		// The other write may have been our own, with its reply lost.
		err = l.client.use(ctx, l.hold)
	}
	if err != nil {
		return fmt.Errorf("hold Lease %s/%s: %w", namespace, leaseName, err)
	}
	l.held = true
	return nil
}

func (l *Lease) hold(ctx context.Context, api *server) error {
	leases, now := api.CoordinationV1().Leases(namespace), metav1.NowMicro()

	lease, err := leases.Get(ctx, leaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease = &coordinationv1.Lease{ObjectMeta: ownedMeta(leaseName)}
	} else if err != nil {
		return err
	}

	if holder := ptr.Deref(lease.Spec.HolderIdentity, ""); holder != l.holder {
		// Even if the other run has finished since, what ours planned is stale.
		if l.held {
			return run.ErrLockLost
		}
		if holder != "" && holder != l.dead && !l.expired(lease, now.Time) {
			return &run.HeldError{Holder: holder}
		}
		lease.Spec.HolderIdentity, lease.Spec.AcquireTime = &l.holder, &now
	}
	lease.Spec.RenewTime, lease.Spec.LeaseDurationSeconds = &now, new(int32(leaseDuration/time.Second))

	if lease.ResourceVersion == "" {
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
	} else {
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	}
	return err
}

func (l *Lease) expired(lease *coordinationv1.Lease, now time.Time) bool {
	if lease.ResourceVersion != l.seenVersion {
		l.seenVersion, l.seenAt = lease.ResourceVersion, now
	}
	return now.Sub(l.seenAt) >= time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second
}

// Release implements run.Lock.
func (l *Lease) Release(ctx context.Context) error {
	l.turn <- struct{}{}
	defer func() { <-l.turn }()
	if !l.held {
		return nil
	}
	l.held = false

	err := l.client.use(ctx, func(ctx context.Context, api *server) error {
		leases := api.CoordinationV1().Leases(namespace)
		lease, err := leases.Get(ctx, leaseName, metav1.GetOptions{})
		if err != nil || ptr.Deref(lease.Spec.HolderIdentity, "") != l.holder {
			return err
		}
		lease.Spec.HolderIdentity = nil
		_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
	if err != nil && !raced(err) {
		return fmt.Errorf("release Lease %s/%s: %w", namespace, leaseName, err)
	}
	return nil
}
