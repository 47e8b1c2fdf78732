package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/fleet"
)

func (a *app) approveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approve KIND/NAME",
		Short: "Read a plan that waits for approval, and let it run",
		Long: `Approve shows the plan of a request, a RunnerConfig or a TalosCluster, asks, and approves
it in your name. If another plan has taken its place by then, nothing is approved. It
takes the verb approve on the request's kind or, after an edit of a spec, on runnerconfigs.`,
		Example: `  lemnos approve clusterreset/the-end -n lemnos-system
  lemnos approve tc/prod -n lemnos-system`,
		Args: cobra.ArbitraryArgs,
	}
	where, yes := addManagementFlags(cmd), cmd.Flags().BoolP("yes", "y", false, "do not ask before approving")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kind, name, err := objectOf(cmd, args)
		if err != nil {
			return err
		}
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		w, err := client.Waiting(cmd.Context(), kind, name)
		if err != nil {
			return err
		}
		if fmt.Fprint(a.Err, waitingText(w)); !*yes {
			if agreed, err := a.confirm(cmd.Context(), bufio.NewReader(a.In), approvalQuestion(w)); err != nil || !agreed {
				return cmp.Or(err, run.ErrDeclined)
			}
		}
		if err := client.Approve(cmd.Context(), w); err != nil {
			return err
		}
		return a.printResult(w, fmt.Sprintf("Approved the %s %s.\n", w.Kind, w.Name))
	}
	return cmd
}

func approvalQuestion(w *fleet.Waiting) question {
	if cluster := w.Plan.Cluster; w.Plan.Operation == v1alpha1.OperationReset {
		return question{"This destroys the cluster " + cluster + ". To approve that, type its name: ", []string{cluster}, "--yes"}
	}
	return question{"Approve this plan? [y/N] ", []string{"y", "yes"}, "--yes"}
}

func waitingText(w *fleet.Waiting) string {
	var b strings.Builder
	p := w.Plan
	fmt.Fprintf(&b, "Plan for cluster %s/%s, as the run %s:\n", w.Namespace, p.Cluster, w.Run)
	for _, fact := range [][2]string{
		{"Asked by", originText(p.Origin)}, {"Waits because", p.ApprovalReason}, {"Backup", p.BackupID}, {"Store", p.Store}, {"Allows", strings.Join(p.Allow, ", ")},
	} {
		if fact[1] != "" {
			fmt.Fprintf(&b, "%s: %s\n", fact[0], fact[1])
		}
	}
	b.WriteString("\n")
	for i, s := range p.Steps {
		fmt.Fprintf(&b, "  %s %s: %s\n", s.Action, cmp.Or(s.Node, p.Cluster), cmp.Or(costWords[plan.Cost(s.Cost)], s.Cost))
		if i > 0 && len(s.Diff) > 3 && slices.Equal(p.Steps[i-1].Diff, s.Diff) {
			s.Diff = []string{"The same changes as on " + p.Steps[i-1].Node + "."}
		}
		for _, line := range stepDetails(s) {
			fmt.Fprintf(&b, "      %s\n", line)
		}
	}
	if unlisted := int(p.StepCount) - len(p.Steps); unlisted > 0 {
		fmt.Fprintf(&b, "  And %s, too many to list. None wipes anything.\n", countOf(unlisted, "more step"))
	}
	fmt.Fprintf(&b, "\nIn all: %s.\n", p.Summary)
	return b.String()
}

func stepDetails(s v1alpha1.RunStep) (lines []string) {
	if s.Reason != "" {
		lines = append(lines, s.Reason)
	}
	for _, warning := range s.Warnings {
		lines = append(lines, "! "+warning)
	}
	if s.UUID != "" && s.Cost == string(plan.CostDataLoss) {
		lines = append(lines, "Machine: "+s.UUID)
	}
	if len(s.Wipes) > 0 {
		lines = append(lines, "Erases: "+strings.Join(s.Wipes, ", "))
	}
	if s.Disk != "" {
		lines = append(lines, "Installs Talos on "+s.Disk+".")
	}
	return append(lines, s.Diff...)
}
