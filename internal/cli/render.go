package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/export"
	"lemnos.dev/lemnos/internal/compiler/load"
)

func (a *app) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render --out DIR",
		Short: "Write each node's Talos machine config",
		Long: `Render writes DIR/<node>.yaml for every node, and contacts no machine. The files
hold the cluster's secrets, so only their owner may read them. With --no-secrets
they hold placeholders, and are good for review but not for a machine.`,
		Example: "  lemnos render -f prod/cluster.yaml --out rendered",
		Args:    noArgs,
	}
	project := addOfflineFlags(cmd)
	out := cmd.Flags().String("out", "", "write the configs to `DIR`")
	must(cmd.MarkFlagDirname("out"))
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *out == "" {
			return usagef("render needs --out DIR")
		}
		return a.runRender(cmd.Context(), project, *out)
	}
	return cmd
}

func (a *app) runRender(ctx context.Context, o *load.Options, dir string) error {
	p, err := a.loadProject(o)
	if err != nil {
		return err
	}
	if p.Cluster.IsProvided() {
		fmt.Fprintln(a.Err, "warning: these configs are for review only: the control plane's CA and address are placeholders, which the operator fills in")
	}
	written, err := export.Configs(ctx, p, dir)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			Configs []export.ConfigFile `json:"configs"`
		}{written})
	}
	for _, f := range written {
		if _, err := fmt.Fprintln(a.Out, f.File); err != nil {
			return err
		}
	}
	return nil
}
