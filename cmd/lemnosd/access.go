package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/operator"
)

func accessCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "access", Short: "Provision RBACProfiles within their ceilings, and sign each cluster's snapshot", Args: cobra.NoArgs}
	o := operator.Options{AccessOnly: true}
	flags := cmd.Flags()
	addServingFlags(flags, &o)
	flags.StringVar(&o.Namespace, "namespace", "lemnos-system", "the manager's namespace, which has that Lease and the signing keys")
	flags.DurationVar(&o.Interval, "reconcile-interval", 5*time.Minute, "how often to undo changes to the provisioned RBAC of a cluster")
	flags.IntVar(&o.Concurrency, "concurrency", 4, "how many clusters to work on at once")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if o.Concurrency < 1 || o.Interval < time.Second {
			return errors.New("--concurrency is at least 1, and --reconcile-interval at least 1s")
		}
		return runOperator(cmd, o)
	}
	return cmd
}
