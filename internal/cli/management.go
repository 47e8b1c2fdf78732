package cli

import (
	"slices"
	"strings"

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

// objectOf reads the arguments KIND/NAME, or KIND NAME.
func objectOf(cmd *cobra.Command, args []string) (kind, name string, err error) {
	words := strings.Split(strings.Join(args, "/"), "/")
	if len(words) != 2 || slices.Contains(words, "") {
		return "", "", usagef("%s takes one object, as KIND/NAME or KIND NAME", cmd.Name())
	}
	return words[0], words[1], nil
}
