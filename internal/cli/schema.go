package cli

import (
	"io"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/schema"
)

func (a *app) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the cluster file",
		Long: `Schema prints a JSON Schema, with which an editor completes, describes and checks
the fields of a cluster file. Init and import write it beside the cluster file.
Write it again after upgrading Lemnos.`,
		Example: "  lemnos schema > " + schema.FileName,
		Args:    noArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.Out, schema.JSON)
			return err
		},
	}
}
