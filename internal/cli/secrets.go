package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/bootstrap"
	"lemnos.dev/lemnos/internal/compiler/keyfile"
	"lemnos.dev/lemnos/internal/fleet"
)

func (a *app) secretsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secrets",
		Short: "Work with the secrets that the operator keeps",
		Args:  noArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.secretsExportCommand())
	return cmd
}

func (a *app) secretsExportCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export CLUSTER",
		Short: "Copy a cluster's secrets from the management cluster, for Git",
		Long: `Export writes the secrets that the operator uses for a cluster, as a secrets file in
the format of talosctl, or as the Secret that spec.secrets.secretRef names.

They are encrypted with SOPS for the matching rule in .sops.yaml, for --age, and for
all who could read FILE before. A FILE that is up to date keeps its ciphertext. One
that cannot be read, or holds another cluster's secrets, is never replaced.`,
		Example: `  lemnos secrets export prod -n lemnos-system --out prod/secrets.sops.yaml
  lemnos secrets export prod -n lemnos-system --manifest --age age1...`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("export takes one argument, the cluster's name, but got %d", len(args))
			}
			return nil
		},
	}
	export := &keyfile.Export{Options: keyfile.Options{Now: a.Now}}
	where := addManagementFlags(cmd)
	out := cmd.Flags().String("out", "", "create or refresh `FILE`, instead of writing to standard output")
	manifest := cmd.Flags().Bool("manifest", false, "write a Kubernetes Secret, encrypted as Flux reads it")
	cmd.Flags().BoolVar(&export.Overwrite, "overwrite", false, "replace keys in FILE that differ from the operator's")
	addEncryptionFlags(cmd, &export.AgeRecipients, &export.NoEncrypt)
	must(cmd.MarkFlagFilename("out", "yaml", "yml"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		var seed v1alpha1.KeyRef
		if export.Secrets, seed, err = client.Secrets(cmd.Context(), args[0]); err != nil {
			return err
		}
		if *manifest {
			export.Entry = &keyfile.Entry{Namespace: client.Namespace, Name: cmp.Or(seed.Name, bootstrap.SeedName(args[0])), Key: cmp.Or(seed.Key, v1alpha1.SecretsKey)}
		}
		if err := a.runExport(export, *out); err != nil {
			return err
		}
		if *manifest && seed.Name == "" {
			fmt.Fprintf(a.Err, "To use it, set this in the TalosCluster's spec:\n  secrets: {secretRef: {name: %s}}\n", export.Entry.Name)
		}
		return nil
	}
	return cmd
}

type exportResult struct {
	CAFingerprint string `json:"caFingerprint"`
	File          string `json:"file,omitempty"`
	Changed       bool   `json:"changed"`
	// Text is set in place of File.
	Text string `json:"text,omitempty"`
}

func (a *app) runExport(export *keyfile.Export, path string) (err error) {
	r := exportResult{CAFingerprint: export.Secrets.Fingerprint(), File: path}
	if path == "" {
		var text []byte
		text, err = export.Text()
		r.Text = string(text)
	} else {
		r.Changed, err = export.Write(path)
	}
	switch {
	case err != nil:
	case a.wantsJSON():
		err = a.printJSON(r)
	case path == "":
		_, err = fmt.Fprint(a.Out, r.Text)
	case r.Changed:
		_, err = fmt.Fprintf(a.Out, "Wrote %s.\n", path)
	default:
		_, err = fmt.Fprintf(a.Out, "%s is up to date.\n", path)
	}
	return err
}
