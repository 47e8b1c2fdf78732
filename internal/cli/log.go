package cli

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/fleet"
)

func (a *app) logCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log [CLUSTER]",
		Short: "Show what the operator has done to a cluster",
		Long: `Log reads a cluster's history from the management cluster: what was done, who asked,
who approved, and how each node fared. It is oldest first, and grouped by revision,
of which there is one for each Talos version. CLUSTER can be left out if the
namespace has only one.`,
		Example: "  lemnos log prod -n lemnos-system --node prod-cp-0",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return usagef("log takes at most one argument, the cluster's name, but got %d", len(args))
			}
			return nil
		},
	}
	var filter fleet.Filter
	where, f := addManagementFlags(cmd), cmd.Flags()
	f.Int32Var(&filter.Revision, "revision", 0, "show only the revision `NUMBER`")
	f.StringVar(&filter.Node, "node", "", "show only what touched the node `NAME`")
	f.StringVar(&filter.Run, "run", "", "show only the run `NAME`")
	failed := f.Bool("failed", false, "show only what failed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.Changed("revision") && filter.Revision < 1 {
			return usagef("--revision counts from 1")
		}
		if *failed {
			filter.Result = v1alpha1.RunFailed
		}
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		history, err := client.History(cmd.Context(), strings.Join(args, ""))
		if err != nil {
			return err
		}
		if history = history.Only(filter); a.wantsJSON() {
			return a.printJSON(history)
		}
		_, err = fmt.Fprint(a.Out, historyText(history, filter != fleet.Filter{}))
		return err
	}
	return cmd
}

func historyText(h *fleet.History, filtered bool) string {
	switch {
	case len(h.Revisions) > 0:
	case filtered:
		return fmt.Sprintf("Nothing in the log of %s matches.\n", h.Cluster)
	default:
		return fmt.Sprintf("The log of %s is empty.\n", h.Cluster)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Cluster %s/%s\n", h.Namespace, h.Cluster)
	for _, r := range h.Revisions {
		fmt.Fprintf(&b, "\nRevision %d, Talos %s\n", r.Number, r.TalosVersion)
		if r.Dropped > 0 {
			fmt.Fprintf(&b, "  Earlier entries that no longer fit: %d.\n", r.Dropped)
		}
		for i := range r.Entries {
			writeEntry(&b, "  ", &r.Entries[i])
		}
	}
	return b.String()
}

const logTime = "2006-01-02 15:04:05 MST"

func writeEntry(b *strings.Builder, indent string, e *v1alpha1.LogEntry) {
	headline := fmt.Sprintf("%s  %s", e.Result, e.Operation)
	if !e.FinishedAt.IsZero() {
		headline = e.FinishedAt.UTC().Format(logTime) + "  " + headline
	}
	if e.Summary != "" {
		headline += ": " + e.Summary
	}
	fmt.Fprintln(b, indent+headline)

	run := e.Run
	if run != "" && e.StartedAt != nil && !e.FinishedAt.IsZero() {
		run += fmt.Sprintf(", in %s", e.FinishedAt.Sub(e.StartedAt.Time).Round(time.Second))
	}
	if e.Repeats > 0 {
		run += fmt.Sprintf(", after %s that failed too", countOf(int(e.Repeats), "run"))
	}
	for _, fact := range [][2]string{{"Run", run}, {"Asked by", originText(e.Origin)}, {"Approved by", e.ApprovedBy}, {"Message", e.Message}} {
		if fact[1] != "" {
			fmt.Fprintf(b, "%s  %s: %s\n", indent, fact[0], fact[1])
		}
	}
	table := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	for _, n := range e.Nodes {
		what := strings.Trim(strings.Join(n.Actions, ", ")+": "+n.Message, ": ")
		fmt.Fprintf(table, "%s  - %s\t%s\n", indent, n.Name, strings.TrimSpace(n.State+"\t"+what))
	}
	must(table.Flush())
}

func originText(o v1alpha1.Origin) string {
	request := strings.TrimSpace(o.Kind + " " + o.Name)
	if request != "" && o.Generation > 0 {
		request += fmt.Sprintf(" at generation %d", o.Generation)
	}
	if request == "" || o.By == "" {
		return o.By + request
	}
	return o.By + ", through " + request
}
