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
	"lemnos.dev/lemnos/internal/version"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the health of the cluster and of each machine",
		Long: `Status gives a verdict and one row per machine. It only reads. A machine that
does not answer is a row like any other, so the exit code is 0 whatever the
verdict; scripts read "verdict" from -o json.`,
		Example: "  lemnos status -f prod/cluster.yaml",
		Args:    noArgs,
	}
	o := addLiveFlags(cmd, 2*time.Minute)
	o.addFilterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.inspect(cmd.Context(), o, func(ctx context.Context, e *engine.Engine) error {
			s, err := e.Status(ctx)
			if err != nil {
				return err
			}
			return a.printResult(s, statusText(s))
		})
	}
	return cmd
}

func statusText(s *plan.Status) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Cluster %s: %s. %s\n", s.Cluster, s.Verdict, s.Summary)
	b.WriteString(etcdText(s.Etcd) + "\n")

	var rows strings.Builder
	table := tabwriter.NewWriter(&rows, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tPOOL\tADDRESS\tSTATE\tTALOS\tKUBERNETES\tETCD\tREADY\tCONFIG\tPROBLEM")
	for _, m := range s.Machines {
		node := cmp.Or(m.Node, "-")
		if m.Cordoned {
			node += ",Cordoned"
		}
		fmt.Fprintln(table, strings.Join([]string{
			m.Name, cmp.Or(m.Pool, "-"), m.Address.String(), cmp.Or(m.Stage, string(m.State)), versionCell(m.Talos), versionCell(m.Kubernetes),
			cmp.Or(m.Etcd, "-"), node, cmp.Or(m.Config, "-"), cmp.Or(m.Problem, "-"),
		}, "\t"))
	}
	must(table.Flush())
	b.WriteString(rows.String() + "\n")

	var expiries []string
	for _, e := range s.Expiries {
		expiries = append(expiries, e.Name+" "+e.NotAfter.Format(time.DateOnly))
	}
	if len(expiries) > 0 {
		fmt.Fprintf(&b, "Expiry dates: %s.\n\n", strings.Join(expiries, ", "))
	}

	writeNotes(&b, s.Notes)
	if t := s.Pending; t.Steps+t.Blockers > 0 {
		fmt.Fprintf(&b, "The plan has %s and %s. To see it, run:\n  lemnos plan\n", countOf(t.Steps, "step"), countOf(t.Blockers, "blocker"))
	}
	return strings.TrimRight(b.String(), "\n") + "\n"
}

func versionCell(v version.Version) string {
	if v.IsZero() {
		return "-"
	}
	return v.String()
}
