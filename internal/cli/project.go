package cli

import (
	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/load"
)

// addProjectFlags gives cmd the flags -f and --secrets.
func addProjectFlags(cmd *cobra.Command) *load.Options {
	o := &load.Options{}
	cmd.Flags().StringArrayVarP(&o.Files, "file", "f", []string{load.DefaultFile}, "read the cluster from `FILE`; can be repeated")
	cmd.Flags().StringVar(&o.SecretsFile, "secrets", "", "read the secrets from `FILE`, whatever the cluster file says")
	must(cmd.MarkFlagFilename("file", "yaml", "yml"))
	must(cmd.MarkFlagFilename("secrets", "yaml", "yml"))
	return o
}

// addOfflineFlags adds --no-secrets to the project flags.
func addOfflineFlags(cmd *cobra.Command) *load.Options {
	o := addProjectFlags(cmd)
	cmd.Flags().BoolVar(&o.NoSecrets, "no-secrets", false, "use placeholders instead of the secrets, so that no key is needed")
	cmd.MarkFlagsMutuallyExclusive("secrets", "no-secrets")
	return o
}

// loadProject loads the project and prints its warnings. A command returns the
// error as it is, and Main prints the problems in it.
func (a *app) loadProject(o *load.Options) (*load.Project, error) {
	p, err := load.Load(*o)
	if err != nil {
		return nil, err
	}
	a.printWarnings(p.Warnings)
	return p, nil
}
