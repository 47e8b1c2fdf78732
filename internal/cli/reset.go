package cli

import (
	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
)

func (a *app) resetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset",
		Short: "Destroy the cluster",
		Long: `Reset wipes the config and the EPHEMERAL partition of every machine, workers first,
and waits until each is back in maintenance mode. Nothing is drained, and only a
backup brings the cluster back.

It asks for the cluster's name to be typed. Without asking, it takes both --yes and
--allow wipe. While a machine does not answer, it wipes none.`,
		Example: "  lemnos reset -f test/cluster.yaml\n  lemnos reset --yes --allow wipe",
		Args:    noArgs,
	}
	o := addApplyFlags(cmd)
	request := &o.plan.Request
	cmd.Flags().BoolVar(&request.SystemDisk, "wipe-system-disk", false, "wipe the whole system disk, so that no Talos is left to boot")
	cmd.Flags().BoolVar(&request.DataDisks, "wipe-data-disks", false, "wipe every other local disk too")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// The typed name is the consent.
		if request.Action, o.typed = plan.Reset, !o.yes; o.typed {
			o.plan.Allow = append(o.plan.Allow, plan.Allowance{What: plan.AllowWipe})
		}
		o.epilogue = func(_ run.Result, complete bool) string {
			if !complete || !request.SystemDisk {
				return ""
			}
			return "A machine that has not come back was seen to begin its wipe, and cannot confirm the end. Check its disk before it leaves your hands.\n"
		}
		return a.runApply(cmd.Context(), o)
	}
	return cmd
}
