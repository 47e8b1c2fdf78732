package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/fleet"
)

func (a *app) poolSplitCommand() *cobra.Command {
	return a.moving(&cobra.Command{
		Use:   "split CLUSTER [POOL...]",
		Short: "Move pools out of a TalosCluster, into NodePools of their own",
		Long: `Split makes each named entry of the TalosCluster's workers, or all, a NodePool that stands
alone, and only then removes the entry. It touches no machine. It is safe while a pool
grows or shrinks, and if it is interrupted, running it again finishes it.`,
		Example: `  lemnos pool split prod burst`,
	}, (*fleet.Client).Split, "The pool %s now stands alone.\n", "The pool %s stands alone already.\n")
}

func (a *app) poolMergeCommand() *cobra.Command {
	return a.moving(&cobra.Command{
		Use:   "merge CLUSTER [POOL...]",
		Short: "Move NodePools into their TalosCluster",
		Long: `Merge adds each named pool, or all that stand alone, to the TalosCluster's workers, and only
then deletes its NodePool. It touches no machine. It is safe while a pool grows or
shrinks, and if it is interrupted, running it again finishes it.`,
		Example: `  lemnos pool merge prod`,
	}, (*fleet.Client).Merge, "The pool %s is now in the TalosCluster.\n", "The pool %s is in the TalosCluster already.\n")
}

type mover func(c *fleet.Client, ctx context.Context, cluster string, pools []string) ([]fleet.PoolChange, error)

// moving completes split and merge.
func (a *app) moving(cmd *cobra.Command, move mover, changed, unchanged string) *cobra.Command {
	where := addManagementFlags(cmd)
	cmd.Args = takes(1, math.MaxInt)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		changes, err := move(client, cmd.Context(), args[0], args[1:])
		var text strings.Builder
		for i := range changes {
			text.WriteString(a.poolChangeText(&changes[i], changed, unchanged))
		}
		if err != nil {
			fmt.Fprint(a.Err, text.String())
			return err
		}
		return a.printResult(struct {
			Pools []fleet.PoolChange `json:"pools"`
		}{append([]fleet.PoolChange{}, changes...)}, cmp.Or(text.String(), "There is no pool to "+cmd.Name()+".\n"))
	}
	return cmd
}
