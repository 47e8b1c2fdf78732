package cli

import (
	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/engine/plan"
)

func (a *app) nodeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Do one thing to one node",
		Long: `These commands do one thing to one node, and nothing else that the cluster file
asks for. They go through the same gates, lock and journal as apply.`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		a.requestCommand(plan.Reboot, "Drain a node, reboot it and uncordon it",
			"A control plane is rebooted only while the others hold quorum."),
		a.requestCommand(plan.Drain, "Cordon a node and evict its pods",
			"Disruption budgets are honoured. The node stays cordoned, through applies too,\nuntil it is uncordoned."),
		a.requestCommand(plan.Uncordon, "Make a node schedulable again",
			"This lifts the cordon whoever made it."),
		a.requestCommand(plan.Rollback, "Drain a node and boot its previous Talos",
			"This takes --allow downgrade if it lowers the version, and --allow drop-extension\nif it may lose one. It is refused for a control plane if it crosses an etcd minor.\nAfterwards apply does not upgrade the node again until the spec changes or a retry\nis allowed."),
		a.requestCommand(plan.Replace, "Take a node out of the cluster and have a blank machine join in its place",
			"A node that still runs is drained and wiped, which takes --allow wipe. Then\nwhichever machine is in maintenance mode at its address joins under its name. If\nnone is yet, run apply once one is."),
		a.requestCommand(plan.Forget, "Drop a node's record from the journal",
			"Neither the machine, etcd nor Kubernetes is touched. A node that is still in the\ncluster file is adopted again as it now is; any other becomes unmanaged."),
	)
	return cmd
}

func (a *app) requestCommand(action plan.Action, short, more string) *cobra.Command {
	cmd := &cobra.Command{
		Use:     string(action) + " NODE",
		Short:   short,
		Long:    short + ".\n\n" + more,
		Example: "  lemnos node " + string(action) + " prod-general-0",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return usagef("%q takes the name of one node", cmd.CommandPath())
			}
			return nil
		},
	}
	o := addApplyFlags(cmd)
	cmd.ValidArgsFunction = o.completeNodes
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.plan.Request = plan.Request{Action: action, Node: args[0]}
		return a.runApply(cmd.Context(), o)
	}
	return cmd
}
