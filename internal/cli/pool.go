package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/fleet"
)

func (a *app) poolCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pool",
		Short: "Work with the pools of workers that the operator keeps",
		Args:  noArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.poolListCommand(), a.poolCreateCommand(), a.poolScaleCommand(), a.poolDeleteCommand(), a.poolSplitCommand(), a.poolMergeCommand())
	return cmd
}

// takes holds a command to a number of arguments, none of them empty.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most || slices.Contains(args, "") {
			return usagef("%s takes %s", cmd.Name(), strings.TrimPrefix(cmd.Use, cmd.Name()+" "))
		}
		return nil
	}
}

func (a *app) poolListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list [CLUSTER]",
		Short:   "List the pools of a cluster, or of a namespace",
		Example: `  lemnos pool list prod -n lemnos-system`,
		Args:    takes(0, 1),
	}
	where := addManagementFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		pools, err := client.Pools(cmd.Context(), cmp.Or(args...))
		if err != nil {
			return err
		}
		return a.printResult(struct {
			Pools []fleet.Pool `json:"pools"`
		}{pools}, poolsText(pools))
	}
	return cmd
}

func poolsText(pools []fleet.Pool) string {
	if len(pools) == 0 {
		return "There is no pool.\n"
	}
	var b strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLUSTER\tPOOL\tSPEC\tFROM\tSIZE\tMACHINES\tWORKING\tSTATUS")
	for _, p := range pools {
		home, size, status := "inline", strconv.Itoa(int(p.Size)), "The operator has yet to look at it."
		if p.Standalone {
			home = "standalone"
		}
		if bounds := p.Autoscaling; bounds != nil {
			size += fmt.Sprintf(" (%d-%d)", bounds.Min, bounds.Max)
		}
		if p.Ready != nil {
			status = p.Ready.Message
		}
		from := strings.TrimRight(cmp.Or(string(p.Backend), "nodes")+"/"+p.Location+"/"+p.Type, "/")
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%d\t%d\t%s\n", p.Cluster, p.Name, home, from, size, p.Machines, p.Working, status)
	}
	_ = table.Flush() // A Builder takes everything.
	return b.String()
}

func (a *app) poolScaleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scale CLUSTER POOL [N]",
		Short: "Set how many machines a pool has",
		Long: `Scale sets a pool's replicas, in its NodePool or in the TalosCluster, whichever has the
say. It asks before it lowers them. An autoscaled pool takes --min, --max or both in
place of N. Given both, a pool of a fixed size is left to the autoscaler from then on.`,
		Example: `  lemnos pool scale prod general 5
  lemnos pool scale prod burst --max 20`,
		Args: takes(2, 3),
	}
	where, yes, bounds := addManagementFlags(cmd), cmd.Flags().BoolP("yes", "y", false, "do not ask before lowering it"), addBoundsFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		size := bounds()
		if (len(args) == 3) == (size != fleet.Size{}) {
			return usagef("give either N, or --min and --max")
		}
		if len(args) == 3 {
			n, err := strconv.ParseUint(args[2], 10, 31)
			if err != nil {
				return usagef("%q is not a count of machines", args[2])
			}
			size.Replicas = new(int32(n))
		}
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		answers := bufio.NewReader(a.In)
		change, err := client.ScalePool(cmd.Context(), args[0], args[1], size, func(from, to int32) error {
			return a.consent(cmd.Context(), answers, *yes, fmt.Sprintf(
				"This lowers the pool %s from %d to %d. Machines beyond that are drained and removed, with their data. Go ahead?", args[1], from, to))
		})
		if err != nil {
			return err
		}
		return a.printPoolChange(change, "Scaled the pool %s.\n", "The pool %s has that size already.\n")
	}
	return cmd
}

// addBoundsFlags gives cmd --min and --max, and returns what reads those that were given.
func addBoundsFlags(cmd *cobra.Command) func() fleet.Size {
	f := cmd.Flags()
	least, most := f.Int32("min", 0, "let the autoscaler go down to `N` machines"), f.Int32("max", 0, "let the autoscaler go up to `N` machines")
	return func() (size fleet.Size) {
		if f.Changed("min") {
			size.Min = least
		}
		if f.Changed("max") {
			size.Max = most
		}
		return size
	}
}

func (a *app) poolDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete CLUSTER POOL",
		Short: "Take a pool out of its cluster",
		Long: `Delete removes a pool's NodePool, or its entry of the TalosCluster's workers. Its
machines stay until the plan that removes them is approved, with lemnos approve.`,
		Example: `  lemnos pool delete prod burst`,
		Args:    takes(2, 2),
	}
	where, yes := addManagementFlags(cmd), cmd.Flags().BoolP("yes", "y", false, "do not ask before deleting it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		change, err := client.DeletePool(cmd.Context(), args[0], args[1], func() error {
			return a.consent(cmd.Context(), bufio.NewReader(a.In), *yes, fmt.Sprintf("Delete the pool %s of the cluster %s?", args[1], args[0]))
		})
		if err != nil {
			return err
		}
		if err := a.printPoolChange(change, "Deleted the pool %s.\n", "The pool %s is being deleted already.\n"); err != nil {
			return err
		}
		fmt.Fprintf(a.Err, "Its machines go only after:\n  lemnos approve tc/%s -n %s\n", change.Cluster, change.Namespace)
		return nil
	}
	return cmd
}

// consent returns nil if the user agrees, or has with --yes.
func (a *app) consent(ctx context.Context, answers *bufio.Reader, yes bool, text string) error {
	if yes {
		return nil
	}
	if agreed, err := a.confirm(ctx, answers, question{text + " [y/N] ", []string{"y", "yes"}, "--yes"}); err != nil || !agreed {
		return cmp.Or(err, run.ErrDeclined)
	}
	return nil
}

func (a *app) printPoolChange(change *fleet.PoolChange, changed, unchanged string) error {
	return a.printResult(change, a.poolChangeText(change, changed, unchanged))
}

// poolChangeText prints a change's warnings, and words it by one of two formats that take the pool's name.
func (a *app) poolChangeText(change *fleet.PoolChange, changed, unchanged string) string {
	for _, warning := range change.Warnings {
		fmt.Fprintln(a.Err, "warning:", warning)
	}
	if change.Changed {
		return fmt.Sprintf(changed, change.Pool)
	}
	return fmt.Sprintf(unchanged, change.Pool)
}
