package cli

import (
	"net/netip"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/talhelper"
)

func (a *app) importTalhelperCommand() *cobra.Command {
	var (
		o             talhelper.Options
		network, mode string
	)
	cmd := &cobra.Command{
		Use:   "talhelper FILE",
		Short: "Write a cluster file from a talhelper project",
		Long: `Import talhelper reads talconfig.yaml, and the files that it refers to, and writes
a cluster file that renders the same machine configs. It checks that for every
node, and writes nothing if one would change.

The secrets, an encrypted talenv, and patch files that need no change are used
where they are. Values that were encrypted stay encrypted.`,
		Example: "  lemnos import talhelper talos/talconfig.yaml --dir talos",
		Args:    cobra.ExactArgs(1),
	}
	common := addImportFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&o.EnvFiles, "env-file", nil, "read variables from `FILE`, a later one winning (default talenv.yaml and talenv.sops.yaml)")
	flags.StringVar(&o.SecretsFile, "secrets", "", "the cluster's secrets `FILE` (default talsecret.sops.yaml or talsecret.yaml)")
	flags.StringVar(&o.Generated, "generated", "", "compare with the configs that talhelper wrote to `DIR` (default clusterconfig)")
	flags.BoolVar(&o.IgnoreGenerated, "ignore-generated", false, "do not read the configs that talhelper wrote")
	flags.StringVar(&network, "network", "", "the `FORM` of links from Talos 1.12: fields (talhelper 3.0) or documents (from 3.1)")
	flags.StringVar(&mode, "talos-mode", "metal", "talhelper's `MODE`: metal, cloud or container")
	flags.StringToStringVar(&o.Addresses, "address", nil, "reach a node at an address, as `NODE=IP`, in place of its ipAddress")
	cmd.MarkFlagsMutuallyExclusive("generated", "ignore-generated")

	cmd.RunE = func(_ *cobra.Command, args []string) error {
		o.File, o.Dir, o.Encryption = args[0], common.Dir, common.Encryption
		o.Network, o.Container, o.Environ, o.Now = talhelper.NetworkForm(network), mode == "container", os.Environ(), a.Now()
		if err := checkTalhelperFlags(&o, mode); err != nil {
			return err
		}
		if info, err := os.Stat(o.File); err == nil && info.IsDir() {
			o.File = filepath.Join(o.File, "talconfig.yaml")
		}
		draft, warnings, err := talhelper.Import(o)
		if err != nil {
			return err
		}
		return a.finishImport(draft, warnings)
	}
	return cmd
}

func checkTalhelperFlags(o *talhelper.Options, mode string) error {
	if o.Network != "" && o.Network != talhelper.NetworkFields && o.Network != talhelper.NetworkDocuments {
		return usagef("--network is fields or documents, not %q", o.Network)
	}
	if mode != "metal" && mode != "cloud" && !o.Container {
		return usagef("--talos-mode is metal, cloud or container, not %q", mode)
	}
	for name, address := range o.Addresses {
		if _, err := netip.ParseAddr(address); err != nil {
			return usagef("--address for %s: %q is not an IP address", name, address)
		}
	}
	return nil
}
