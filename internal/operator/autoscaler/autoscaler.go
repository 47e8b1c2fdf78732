// Package autoscaler lets the stock cluster-autoscaler size a cluster's autoscaled pools.
//
// Every replica of the manager serves its externalgrpc protocol, over mutual TLS. A caller
// is the TalosCluster that its certificate names, and reaches only that cluster's Roster.
// The package makes and deletes no machine: it writes sizes and departures, and the
// reconciler of Rosters acts on them.
package autoscaler

import (
	"fmt"
	"net"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/env"
)

// service names the chart's Service.
const service = "lemnos-autoscaler"

// Setup adds the server, and the reconciler of its clients' Secrets, if the manager has an address for it.
func Setup(m manager.Manager, e *env.Env) error {
	if e.AutoscalerBindAddress == "" || e.AutoscalerBindAddress == "0" {
		return nil
	}
	listener, err := net.Listen("tcp", e.AutoscalerBindAddress)
	if err != nil {
		return fmt.Errorf("listen for autoscalers: %w", err)
	}
	a, err := newAuthority(e, listener.Addr())
	if err == nil {
		err = m.Add(&server{listener: listener, authority: a, provider: newProvider(e.Client, usualLimits)})
	}
	if err != nil {
		listener.Close()
		return err
	}

	switched := predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
		was, _ := e.ObjectOld.(*v1alpha1.Roster)
		is, _ := e.ObjectNew.(*v1alpha1.Roster)
		return len(groups(was)) != len(groups(is))
	}}
	return builder.ControllerManagedBy(m).Named("autoscaler").WithOptions(env.ControllerOptions(1)).
		For(&v1alpha1.TalosCluster{}).
		Watches(&v1alpha1.Roster{}, &handler.EnqueueRequestForObject{}, builder.WithPredicates(switched)).
		Complete(e.Metrics.Measure("autoscaler", reconcile.AsReconciler(m.GetClient(), &keeper{e, a})))
}

// advertised returns where clients are told to find the server.
func advertised(e *env.Env, bound net.Addr) string {
	if e.AutoscalerAddress != "" {
		return e.AutoscalerAddress
	}
	tcp, _ := bound.(*net.TCPAddr)
	return net.JoinHostPort(service+"."+e.Namespace+".svc", strconv.Itoa(tcp.Port))
}
