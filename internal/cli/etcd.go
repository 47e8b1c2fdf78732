package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func (a *app) etcdCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "etcd",
		Short: "Look after etcd",
		Args:  noArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.etcdStatusCommand(), a.etcdDefragCommand())
	return cmd
}

func (a *app) etcdStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show etcd's members, their sizes and any alarms",
		Long: `Status gives one row per member. It only reads, and answers without quorum too, so
the exit code is 0 whatever it finds.`,
		Args: noArgs,
	}
	o := addLiveFlags(cmd, 2*time.Minute)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.inspect(cmd.Context(), o, func(ctx context.Context, e *engine.Engine) error {
			r, err := e.Etcd(ctx)
			if err != nil {
				return err
			}
			return a.printResult(r, etcdReportText(r))
		})
	}
	return cmd
}

func (a *app) etcdDefragCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "defrag",
		Short: "Shrink etcd's databases, and clear the alarm NOSPACE",
		Long: `Defrag takes one member at a time, the leader last. Each pauses only while the others
hold quorum, and must be healthy again before the next. If etcd has run out of
space, the alarm is then cleared.`,
		Args: noArgs,
	}
	o := addApplyFlags(cmd)
	o.addFilterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o.plan.Request.Action = plan.Defragment
		return a.runApply(cmd.Context(), o)
	}
	return cmd
}

func etcdReportText(r *plan.EtcdReport) string {
	var b strings.Builder
	b.WriteString(etcdText(r.EtcdStatus))
	if r.Problem != "" {
		b.WriteString(r.Problem + "\n")
	}
	b.WriteString("\n")

	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tMEMBER\tROLE\tVERSION\tSIZE\tIN USE\tRAFT INDEX\tALARMS\tPROBLEM")
	for _, m := range r.Members {
		id, sizes := "-", "-\t-\t-"
		if m.ID != 0 {
			id = m.ID.String()
		}
		if m.Size > 0 {
			sizes = fmt.Sprintf("%s\t%s\t%d", m.Size, m.InUse, m.RaftIndex)
		}
		var alarms []string
		for _, alarm := range r.Alarms {
			if alarm.Member == m.ID {
				alarms = append(alarms, alarm.Kind)
			}
		}
		fmt.Fprintln(table, strings.Join([]string{
			cmp.Or(m.Node, "-"), id, cmp.Or(m.Role, "-"), cmp.Or(m.Version, "-"), sizes, cmp.Or(strings.Join(alarms, ","), "-"), cmp.Or(m.Problem, "-"),
		}, "\t"))
	}
	must(table.Flush())
	return b.String()
}
