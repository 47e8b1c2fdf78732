package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/diag"
)

func (a *app) importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import SOURCE",
		Short: "Write a cluster file from what you already have",
		Long: `Import writes cluster.yaml, and the files that it refers to, from another tool's
files or from a running cluster. It changes no machine and overwrites no file.
Whatever cannot be carried over is named.`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			var sources []string
			for _, c := range cmd.Commands() {
				sources = append(sources, c.Name())
			}
			return usagef("cannot import from %q: the sources are %s", args[0], strings.Join(sources, ", "))
		},
	}
	cmd.AddCommand(a.importVitistackCommand())
	cmd.AddCommand(a.importLiveCommand())
	cmd.AddCommand(a.importTalhelperCommand())
	return cmd
}

// importOptions are the flags that every importer has.
type importOptions struct {
	Dir string
	scaffold.Encryption
}

// addImportFlags gives cmd the flags --dir, --age and --no-encrypt.
func addImportFlags(cmd *cobra.Command) *importOptions {
	o := &importOptions{}
	addWriteFlags(cmd, &o.Dir, &o.Encryption)
	return o
}

// finishImport writes a draft, whose Dir and Encryption the caller has set, and
// prints the result with the importer's warnings.
func (a *app) finishImport(draft *scaffold.Draft, warnings diag.List) error {
	result, err := draft.Write(a.Now())
	if err != nil {
		return err
	}
	result.Warnings = slices.Concat(warnings, result.Warnings)
	a.printWarnings(result.Warnings)
	if a.wantsJSON() {
		return a.printJSON(result)
	}

	var b strings.Builder
	fmt.Fprintf(&b, "Wrote %s:\n", countOf(len(result.Files), "file"))
	for _, path := range slices.Sorted(slices.Values(result.Files)) {
		fmt.Fprintf(&b, "  %s\n", path)
	}
	if result.SecretsFile != "" {
		fmt.Fprintf(&b, "Back up %s: the cluster cannot be managed without it.\n", result.SecretsFile)
	}
	switch {
	case draft.Cluster == nil:
	case draft.Cluster.Spec.ControlPlane.Replicas != nil:
		fmt.Fprintf(&b, "\nCheck it:\n  lemnos validate -f %s\n", shellWord(result.ClusterFile))
	default:
		fmt.Fprintf(&b, "\nCompare it with the machines:\n  lemnos plan -f %s\n", shellWord(result.ClusterFile))
		fmt.Fprintf(&b, "If the plan is empty, apply it before you edit anything. That changes no machine, and\n"+
			"records their configs, without which your edits would look like drift:\n  lemnos apply -f %s\n", shellWord(result.ClusterFile))
	}
	_, err = fmt.Fprint(a.Out, b.String())
	return err
}
