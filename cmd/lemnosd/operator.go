package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"lemnos.dev/lemnos/internal/operator"
)

// addServingFlags adds those of every command that runs controllers.
func addServingFlags(flags *pflag.FlagSet, o *operator.Options) {
	flags.StringVar(&o.MetricsAddress, "metrics-bind-address", ":8080", "serve /metrics here; 0 for nowhere")
	flags.StringVar(&o.ProbeAddress, "health-probe-bind-address", ":8081", "serve /healthz and /readyz here; 0 for nowhere")
	flags.BoolVar(&o.LeaderElect, "leader-elect", true, "work only while holding a Lease, so that replicas can stand by")
}

func runOperator(cmd *cobra.Command, o operator.Options) error {
	cluster, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("find the management cluster: %w", err)
	}
	return operator.Run(cmd.Context(), cluster, o)
}
