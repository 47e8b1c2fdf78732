package main

import (
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/operator"
	"lemnos.dev/lemnos/internal/operator/env"
)

func providerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "provider", Short: "Lend Hosts to Cluster API, without the rest of the manager", Args: cobra.NoArgs}
	o := operator.Options{Options: env.Options{ProviderOnly: true, Interval: 5 * time.Minute, Concurrency: 4}}
	flags := cmd.Flags()
	addServingFlags(flags, &o)
	flags.StringVar(&o.Namespace, "leader-elect-namespace", "lemnos-system", "the namespace of that Lease")
	flags.StringVar(&o.WatchNamespace, "namespace", "", "serve the Clusters of this namespace alone")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return runOperator(cmd, o)
	}
	return cmd
}
