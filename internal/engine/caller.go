package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/kube"
	"lemnos.dev/lemnos/internal/pack/install"
	"lemnos.dev/lemnos/internal/talos"
)

// maxCalls bounds the machines that one call.Each works on at once.
const maxCalls = 32

// caller routes each call to its adapter.
type caller struct {
	*Config

	machines   *talos.Client
	kubernetes *kube.Client
}

func (c caller) Do(ctx context.Context, request call.Call) error {
	switch request := request.(type) {
	case call.Backup:
		return c.backUp(ctx, request)
	case call.Recover:
		return c.machines.Recover(ctx, request, c.Source.Snapshot.Reader())
	case call.StoreKeys:
		return c.storeKeys(request)
	case call.InstallPack:
		return c.installPack(ctx)
	case call.Talos:
		return c.machines.Do(ctx, request)
	case call.Kubernetes:
		return c.kubernetes.Do(ctx, request)
	case call.Each:
		return c.each(ctx, request)
	}
	return fmt.Errorf("%w: no adapter makes the call %s", call.ErrRejected, request.Name())
}

func (c caller) installPack(ctx context.Context) error {
	switch err := c.CNIPack.Advance(ctx); {
	case errors.Is(err, install.ErrFailed):
		return fmt.Errorf("%w: %s %w", call.ErrRejected, c.CNIPack.Pack.Name, err)
	case err != nil:
		return fmt.Errorf("%w: %w", call.ErrNotNow, err)
	}
	return nil
}

func (c caller) each(ctx context.Context, requests call.Each) error {
	failures := make([]error, len(requests))
	var group errgroup.Group
	group.SetLimit(maxCalls)
	for i, request := range requests {
		group.Go(func() error {
			if err := c.machines.Do(ctx, request); err != nil {
				failures[i] = fmt.Errorf("%w (at %s)", err, request.Machine().Address)
			}
			return failures[i]
		})
	}
	err := group.Wait()
	if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, call.ErrRejected) }); i >= 0 {
		return failures[i]
	}
	return err
}
