package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would do",
		Long: `Plan compares the machines with the cluster file and shows each step with its
reason, cost and redacted diff, and whatever blocks a change. It only reads, and
answers on a partial or broken cluster too.

The exit code is 0 with nothing to do, 2 with steps, and 3 with blockers.`,
		Example: "  lemnos plan -f prod/cluster.yaml",
		Args:    noArgs,
	}
	o := addLiveFlags(cmd, 2*time.Minute)
	o.cniPack = true
	o.addFilterFlags(cmd)
	o.addConsentFlags(cmd)
	out := cmd.Flags().String("out", "", "also save the plan to `FILE`, for apply --plan")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.inspect(cmd.Context(), o, func(ctx context.Context, e *engine.Engine) error {
			p, err := e.Plan(ctx)
			if err != nil {
				return err
			}
			if err := errors.Join(a.printResult(p, planText(p)), savePlan(*out, p)); err != nil {
				return err
			}
			return planExit(p)
		})
	}
	return cmd
}

func planExit(p *plan.Plan) error {
	switch {
	case len(p.Blockers) > 0:
		return exitError{code: exitBlocked}
	case len(p.Steps) > 0:
		return exitError{code: exitChanges}
	}
	return nil
}

// printResult writes a result in the format that was asked for.
func (a *app) printResult(result any, text string) error {
	if a.wantsJSON() {
		return a.printJSON(result)
	}
	_, err := a.Out.Write([]byte(text))
	return err
}
