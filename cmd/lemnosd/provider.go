package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"lemnos.dev/lemnos/internal/operator"
	"lemnos.dev/lemnos/internal/operator/env"
)

func providerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "provider", Short: "Lend Hosts to Cluster API, without the rest of the manager", Args: cobra.NoArgs}
	o := operator.Options{Options: env.Options{ProviderOnly: true, Interval: 5 * time.Minute, Concurrency: 4}}
	flags := cmd.Flags()
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", "serve /metrics here; 0 for nowhere")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "serve /healthz and /readyz here; 0 for nowhere")
	flags.BoolVar(&o.LeaderElect, "leader-elect", true, "work only while holding a Lease, so that replicas can stand by")
	flags.StringVar(&o.Namespace, "leader-elect-namespace", "lemnos-system", "the namespace of that Lease")
	flags.StringVar(&o.WatchNamespace, "namespace", "", "serve the Clusters of this namespace alone")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cluster, err := config.GetConfig()
		if err != nil {
			return fmt.Errorf("find the management cluster: %w", err)
		}
		return operator.Run(cmd.Context(), cluster, o)
	}
	return cmd
}
