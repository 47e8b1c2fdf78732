package trust

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"lemnos.dev/lemnos/internal/operator/env"
)

// keyPoll is how often the keys are read while anything is signed. No controller watches a Secret.
const keyPoll = 3 * time.Second

// KeyChanges asks for all that a function lists whenever the signing keys have changed.
func KeyChanges(e *env.Env, signed func(context.Context) []reconcile.Request) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		go func() {
			for last := "unread"; ; {
				select {
				case <-ctx.Done():
					return
				case <-time.After(keyPoll):
				}
				all := signed(ctx)
				if len(all) == 0 {
					last = "unread"
					continue
				}
				ring, _ := Ring(ctx, e) // A failure counts as a change, and each object then reports it.
				if now := ring.SignerID() + string(ring.Trusted().PEM()); now != last {
					last = now
					for _, request := range all {
						queue.Add(request)
					}
				}
			}
		}()
		return nil
	})
}
