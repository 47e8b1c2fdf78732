package cli

import (
	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/vitistack"
)

func (a *app) importVitistackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "vitistack FILE",
		Short: "Write a cluster file from a vitistack KubernetesCluster",
		Long: `Import vitistack reads a vitistack.io/v1alpha1 KubernetesCluster. Its control plane
and workers become counted pools that take any Host. Its keys and tokens move to
the secrets file, and those that it lacks are generated.`,
		Example: "  lemnos import vitistack kubernetescluster.yaml --dir prod",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("import vitistack takes one argument, the file, but got %d", len(args))
			}
			return nil
		},
	}
	o := addImportFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		draft, warnings, err := vitistack.Import(vitistack.Options{File: args[0], Dir: o.Dir, Encryption: o.Encryption}, a.Now())
		if err != nil {
			return err
		}
		return a.finishImport(draft, warnings)
	}
	return cmd
}
