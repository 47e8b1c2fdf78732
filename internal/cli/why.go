package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/fleet"
)

func (a *app) whyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "why KIND/NAME",
		Short: "Trace an object to the request behind it",
		Long: `Why follows an object in the management cluster to its run and its TalosCluster, and
says who asked and who approved. It takes KIND/NAME or KIND NAME, with any name for
the kind that kubectl takes. Of a Secret it reads only the metadata.`,
		Example: `  lemnos why tm/prod-cp-0 -n lemnos-system
  lemnos why namespace lemnos-tenant-prod`,
		Args: cobra.ArbitraryArgs,
	}
	where := addManagementFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		kind, name, err := objectOf(cmd, args)
		if err != nil {
			return err
		}
		client, err := fleet.New(*where)
		if err != nil {
			return err
		}
		trace, err := client.Why(cmd.Context(), kind, name)
		if err != nil {
			return err
		}
		if a.wantsJSON() {
			return a.printJSON(trace)
		}
		_, err = fmt.Fprint(a.Out, traceText(trace))
		return err
	}
	return cmd
}

func traceText(t *fleet.Trace) string {
	var b strings.Builder
	for i := range t.Chain {
		l := &t.Chain[i]
		title := l.Kind + " " + strings.TrimPrefix(l.Namespace+"/"+l.Name, "/")
		if l.Relation != "" {
			title = string(l.Relation) + " " + title
		}
		if l.Gone {
			title += ", which does not exist now"
		}
		fmt.Fprintln(&b, title)
		if i == 0 && !t.MadeByLemnos {
			fmt.Fprintln(&b, "  "+notOursText(t))
		}
		writeLink(&b, l)
	}
	return b.String()
}

func notOursText(t *fleet.Trace) string {
	switch first := &t.Chain[0]; {
	case first.Kind == v1alpha1.TalosClusterKind || first.Kind == v1alpha1.NodePoolKind || v1alpha1.NewRequest(first.Kind) != nil:
		return "Lemnos did not make it: it is the request itself."
	case first.Kind == v1alpha1.HostKind && len(t.Chain) == 1 && first.Gaps == nil:
		return "Lemnos did not make it, and no cluster has claimed it."
	}
	return "Lemnos did not make it."
}

func writeLink(b *strings.Builder, l *fleet.Link) {
	if w := l.Writer; w != nil {
		what := "Last written"
		if l.Generation > 0 {
			what = fmt.Sprintf("Its spec, at generation %d, was last written", l.Generation)
		}
		when := ""
		if !w.Time.IsZero() {
			when = " on " + w.Time.Format(logTime)
		}
		fmt.Fprintf(b, "  %s by %s%s.\n", what, w.Manager, when)
	}
	for _, key := range slices.Sorted(maps.Keys(l.GitOps)) {
		fmt.Fprintf(b, "  %s: %s\n", key, l.GitOps[key])
	}
	if l.Node != "" {
		fmt.Fprintf(b, "  The node %s, of the pool %s.\n", l.Node, l.Pool)
	}
	switch {
	case l.LastChange != nil:
		fmt.Fprintln(b, "  The latest log entry that touched it:")
		writeEntry(b, "    ", l.LastChange)
	case l.Run != nil:
		writeEntry(b, "  ", l.Run)
	case l.Gaps == nil && (l.Node != "" || l.Kind == v1alpha1.RunnerConfigKind):
		fmt.Fprintln(b, "  The log has nothing about it.")
	}
	for _, gap := range l.Gaps {
		fmt.Fprintf(b, "  Not traced: %s\n", gap)
	}
}
