package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/fleet"
)

func (a *app) packCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pack",
		Short: "Work with the add-ons that the operator delivers",
		Args:  noArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.packListCommand(), a.packStatusCommand(), a.packDiffCommand(), a.packRollbackCommand(), a.packKeyCommand())
	return cmd
}

// withFleet gives cmd the flags of a management cluster, and runs it with a client.
func withFleet(cmd *cobra.Command, run func(client *fleet.Client, args []string) error) *cobra.Command {
	where := addManagementFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		return run(client, args)
	}
	return cmd
}

// tableOf aligns rows whose cells are parted by tabs. The first is the heading.
func tableOf(none string, rows []string) string {
	if len(rows) == 1 {
		return none + "\n"
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(rows, "\n"))
	_ = table.Flush() // A Builder takes everything.
	return b.String()
}

func readyText(conditions []metav1.Condition) string {
	if ready := meta.FindStatusCondition(conditions, v1alpha1.ConditionReady); ready != nil {
		return ready.Message
	}
	return "The operator has yet to look at it."
}

func (a *app) packListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the ClusterPacks, and whether each is trusted", Args: noArgs}
	return withFleet(cmd, func(client *fleet.Client, _ []string) error {
		all, err := client.ClusterPacks(cmd.Context())
		if err != nil {
			return err
		}
		rows := []string{"CLUSTERPACK\tPACK\tVERSION\tSTATUS"}
		for _, p := range all {
			rows = append(rows, strings.Join([]string{p.Name, p.Spec.Name, p.Spec.Version, readyText(p.Status.Conditions)}, "\t"))
		}
		return a.printResult(struct {
			Packs []packsv1.ClusterPack `json:"packs"`
		}{all}, tableOf("There is no ClusterPack.", rows))
	})
}

func (a *app) packStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status [CLUSTER [PACK]]",
		Short:   "Show what clusters have of their packs, or the revisions and objects of one",
		Example: "  lemnos pack status\n  lemnos pack status prod cilium",
		Args:    takes(0, 2),
	}
	return withFleet(cmd, func(client *fleet.Client, args []string) error {
		args = append(args, "", "")
		all, err := client.Installed(cmd.Context(), args[0], args[1])
		if err != nil {
			return err
		}
		rows := []string{"CLUSTER\tPACK\tVERSION\tDELIVERY\tSTATUS"}
		for _, pi := range all {
			version := "-"
			if len(pi.Status.Revisions) > 0 {
				version = pi.Status.Revisions[0].Version
			}
			rows = append(rows, strings.Join([]string{pi.Spec.Cluster, pi.Spec.Name, version, cmp.Or(pi.Spec.Delivery, "(cniPack)"), readyText(pi.Status.Conditions)}, "\t"))
		}
		text := tableOf("No pack is delivered.", rows)
		if args[1] != "" {
			text += installedText(&all[0].Status)
		}
		return a.printResult(struct {
			Installed []packsv1.PackInstalled `json:"installed"`
		}{all}, text)
	})
}

func installedText(status *packsv1.PackInstalledStatus) string {
	rows := []string{"REVISION\tVERSION\tCLUSTERPACK\tBEGUN"}
	row := func(r *packsv1.Revision, note string) {
		rows = append(rows, fmt.Sprintf("%d%s\t%s\t%s\t%s", r.Number, note, r.Version, r.Pack, r.At.UTC().Format(time.RFC3339)))
	}
	if status.Unfinished != nil {
		row(status.Unfinished, " (unfinished)")
	}
	for i := range status.Revisions {
		row(&status.Revisions[i], "")
	}
	return "\n" + tableOf("It has no revision.", rows) + "\n" + tableOf("It has no object.", append([]string{"OBJECTS"}, status.Inventory...))
}

func (a *app) packRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback DELIVERY",
		Short: "Have a PackDelivery go back to the version before",
		Long: `Rollback edits the delivery, for all of its clusters, and the operator then applies that
version as it would any other. It restores no data.`,
		Example: "  lemnos pack rollback cert-manager",
		Args:    takes(1, 1),
	}
	to, yes := cmd.Flags().String("to", "", "go to the `CLUSTERPACK` (default: the last other one that was healthy)"), cmd.Flags().BoolP("yes", "y", false, "do not ask")
	return withFleet(cmd, func(client *fleet.Client, args []string) error {
		done, err := client.RollBack(cmd.Context(), args[0], *to, func(r *fleet.Rollback) error {
			for _, warning := range r.Warnings {
				fmt.Fprintln(a.Err, "warning:", warning)
			}
			return a.consent(cmd.Context(), bufio.NewReader(a.In), *yes, fmt.Sprintf("This takes %s from %s to %s. Go ahead?", countOf(len(r.Clusters), "cluster"), r.From, r.To))
		})
		if err != nil {
			return err
		}
		return a.printResult(done, fmt.Sprintf("The PackDelivery %s now names %s. To follow it, run: lemnos pack status\n", done.Delivery, done.To))
	})
}
