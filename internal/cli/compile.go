package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func (a *app) compileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile WHAT",
		Short: "Write manifests for review and GitOps",
		Long: `Compile writes Kubernetes manifests for a management cluster, to standard output
or to a directory. It applies nothing. Only maintenance, and component when asked to,
read a cluster.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			var names []string
			for _, c := range cmd.Commands() {
				names = append(names, c.Name())
			}
			return usagef("cannot compile %q: the choices are %s", args[0], strings.Join(names, ", "))
		},
	}
	cmd.AddCommand(a.compileBootstrapCommand(), a.compileLaunchCommand(), a.compileEnableCommand(), a.compileMaintenanceCommand(), a.compilePackBuildCommand(), a.compileComponentCommand())
	return cmd
}
