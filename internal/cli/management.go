package cli

import (
	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/fleet"
)

// addManagementFlags gives cmd the flags with which kubectl finds a cluster and a namespace.
func addManagementFlags(cmd *cobra.Command) *fleet.Options {
	o, f := &fleet.Options{}, cmd.Flags()
	f.StringVar(&o.Kubeconfig, "kubeconfig", "", "reach the management cluster with `FILE` (default: as kubectl does)")
	f.StringVar(&o.Context, "context", "", "use the kubeconfig's context `NAME`")
	f.StringVarP(&o.Namespace, "namespace", "n", "", "look in `NAMESPACE` (default: the context's)")
	must(cmd.MarkFlagFilename("kubeconfig"))
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	return o
}
