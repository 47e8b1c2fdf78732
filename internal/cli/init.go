package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/scaffold"
	"lemnos.dev/lemnos/internal/version"
)

func (a *app) initCommand() *cobra.Command {
	var o scaffold.Options
	cmd := &cobra.Command{
		Use:   "init NAME --endpoint URL --control-plane A,B,C",
		Short: "Write a cluster file and new secrets",
		Long: `Init writes cluster.yaml and the secrets of a new cluster. It contacts no machine,
and never overwrites a file.

The secrets are encrypted with SOPS for the --age recipients, and for those of a
matching rule in .sops.yaml. With neither, they are written in plain text.`,
		Example: `  lemnos init prod --dir prod --endpoint https://192.0.2.10:6443 --vip 192.0.2.10 \
    --control-plane 192.0.2.11,192.0.2.12,192.0.2.13 --workers 192.0.2.21,192.0.2.22`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("init takes one argument, the cluster's name, but got %d", len(args))
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			o.Name = args[0]
			return a.runInit(o)
		},
	}
	f := cmd.Flags()
	f.StringVar(&o.Endpoint, "endpoint", "", "`URL` of the Kubernetes API")
	f.StringSliceVar(&o.ControlPlanes, "control-plane", nil, "IP `ADDRESSES` of the control planes")
	f.StringSliceVar(&o.Workers, "workers", nil, "IP `ADDRESSES` of the workers")
	f.StringVar(&o.VIP, "vip", "", "`IP` address that the control planes share")
	f.StringVar(&o.Talos, "talos", version.DefaultTalos().String(), "Talos `VERSION`")
	f.StringVar(&o.Kubernetes, "kubernetes", "", "Kubernetes `VERSION` (default: one that the Talos version supports)")
	f.StringVar(&o.Disk, "disk", scaffold.DefaultDisk, "install Talos on `DEVICE`, erasing it")
	addWriteFlags(cmd, &o.Dir, &o.Encryption)
	return cmd
}

// addWriteFlags gives cmd the flags --dir, --age and --no-encrypt.
func addWriteFlags(cmd *cobra.Command, dir *string, e *scaffold.Encryption) {
	cmd.Flags().StringVar(dir, "dir", ".", "write the files to `DIR`")
	must(cmd.MarkFlagDirname("dir"))
	addEncryptionFlags(cmd, &e.AgeRecipients, &e.NoEncrypt)
}

// addEncryptionFlags gives cmd the flags --age and --no-encrypt.
func addEncryptionFlags(cmd *cobra.Command, recipients *[]string, noEncrypt *bool) {
	cmd.Flags().StringSliceVar(recipients, "age", nil, "encrypt the secrets for the age `RECIPIENT`; can be repeated")
	cmd.Flags().BoolVar(noEncrypt, "no-encrypt", false, "write the secrets in plain text, whatever .sops.yaml says")
	cmd.MarkFlagsMutuallyExclusive("age", "no-encrypt")
}

func (a *app) runInit(o scaffold.Options) error {
	result, err := scaffold.Create(o, a.Now())
	if err != nil {
		return err
	}
	a.printWarnings(result.Warnings)
	if a.wantsJSON() {
		return a.printJSON(result)
	}
	_, err = fmt.Fprintf(a.Out, `Wrote %s and %s.
Back up the secrets: they cannot be made again.

With the machines in maintenance mode, see what would be done:
  lemnos plan -f %s
`, result.ClusterFile, result.SecretsFile, shellWord(result.ClusterFile))
	return err
}

var plainWord = regexp.MustCompile(`^[\w./:@=+,-]+$`)

// shellWord quotes s for a command that the user is to paste.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
