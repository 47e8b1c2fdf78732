package signer_test

import (
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
)

func (v *volume) workers(tb testing.TB, n int) (workers []worker) {
	for _, m := range v.grow(n) {
		workers = append(workers, newWorker(tb, v.ca.CrtPEM, blueToken, m))
	}
	return workers
}

func TestAThousandWorkersJoinAtOnceFromOneAddress(t *testing.T) {
	v := newVolume(t)
	workers := v.workers(t, 1000)
	p := v.serve(t)
	var all errgroup.Group
	for _, w := range workers {
		all.Go(func() error { return w.join(p.Workers) })
	}
	check(t, all.Wait())
}

func TestAKillInMidJoinLosesNoWorker(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	workers := v.workers(t, 100)
	p := v.serve(t)
	joined := make(chan error, len(workers))
	join := func(workers []worker) {
		for _, w := range workers {
			go func() { joined <- w.join(p.Workers) }()
		}
	}
	join(workers[:50])
	check(t, <-joined)
	p.kill()
	join(workers[50:])
	start(t, v.path, "--listen="+p.Workers)
	for range len(workers) - 1 {
		check(t, <-joined)
	}
}

func TestWrongTokensAreLimitedAtNoCostToWorkers(t *testing.T) {
	t.Parallel()
	v := newVolume(t)
	p, stranger := v.serve(t), v.blue1(t, otherToken)
	eventually(t, func() error {
		return stranger.refusedBy(p.Workers, codes.ResourceExhausted, "RateLimited: too many wrong tokens from this address")
	})
	check(t, v.blue1(t, blueToken).signedBy(p.Workers))
}
