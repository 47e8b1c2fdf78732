package operator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
)

const profilePoll = time.Second

// awaitProfile returns once the manager's RBACProfile is provisioned, or ctx ends. Meanwhile the pod is alive, and not ready.
func awaitProfile(ctx context.Context, config *rest.Config, o Options) error {
	bounded, scheme := rest.CopyConfig(config), runtime.NewScheme()
	bounded.Timeout = requestTimeout
	c, err := client.New(bounded, client.Options{Scheme: scheme})
	if err := errors.Join(err, accessv1.AddToScheme(scheme)); err != nil {
		return fmt.Errorf("set up the manager's clients: %w", err)
	}
	if o.ProbeAddress != "0" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", o.ProbeAddress)
		if err != nil {
			return fmt.Errorf("serve the probes: %w", err)
		}
		defer listener.Close()
		probes := &http.Server{ReadTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/healthz" {
				http.Error(w, "the manager waits for its RBACProfile", http.StatusServiceUnavailable)
			}
		})}
		defer probes.Close()
		go func() { _ = probes.Serve(listener) }() // If it fails, so do the probes.
	}
	for said := ""; ; {
		var p accessv1.RBACProfile
		why := "the access controllers have yet to look at it"
		switch err := c.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: accessv1.ManagerProfile}, &p); {
		case err != nil:
			why = err.Error()
		case p.Status.ObservedGeneration != p.Generation:
		case p.Status.Provisioned:
			return nil
		default:
			why = condition.Of(p.Status.Conditions).Message
		}
		if why != said {
			said = why
			log.Log.Info("waiting for the manager's RBACProfile to be provisioned", "why", why)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(profilePoll):
		}
	}
}
