package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func (a *app) backupListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the backups in a store",
		Long: `List shows the cluster's backups, oldest first, or without a cluster file those of
every cluster in the store. It needs no key, and so sees only that each backup's
objects are there with the right sizes. "lemnos backup verify" checks the rest.`,
		Example: "  lemnos backup list --store s3://backups/talos",
		Args:    noArgs,
	}
	o := addShelfFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r, _, err := a.shelf(o)
		if err != nil {
			return err
		}
		entries, err := r.List(cmd.Context())
		if err != nil {
			return err
		}
		return a.printResult(struct {
			Store   string         `json:"store"`
			Backups []backup.Entry `json:"backups"`
		}{r.Store.String(), append([]backup.Entry{}, entries...)}, backupListText(r, entries))
	}
	return cmd
}

func backupListText(r *backup.Repository, entries []backup.Entry) string {
	if len(entries) == 0 {
		return fmt.Sprintf("There is no backup of %s in %s.\n", cmp.Or(r.Cluster, "any cluster"), r.Store)
	}
	var b, problems strings.Builder
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "CLUSTER\tID\tKIND\tSERIES\tTIME\tSIZE\tREVISION\tSTATE\tNOTES")
	for _, e := range entries {
		series, revision, notes := "-", "-", "-"
		if m := e.Manifest; m != nil {
			series = cmp.Or(m.Series, "-")
			if notes = cmp.Or(strings.Join(backupNotes(m), "; "), "-"); m.Revision > 0 {
				revision = strconv.FormatInt(m.Revision, 10)
			}
		}
		fmt.Fprintln(table, strings.Join([]string{
			e.Cluster, e.ID, string(e.Kind), series, e.Time.Format(time.RFC3339), plan.Bytes(e.Size).String(), revision, string(e.State), notes,
		}, "\t"))
		if e.Problem != "" {
			fmt.Fprintf(&problems, "%s is %s\n", e.ID, e.Problem)
		}
	}
	must(table.Flush())
	if problems.Len() > 0 {
		b.WriteString("\n" + problems.String())
	}
	return b.String()
}

// backupNotes says how a set differs from a full, encrypted one.
func backupNotes(m *backup.Manifest) (notes []string) {
	if !m.Encrypted() {
		notes = append(notes, "not encrypted")
	}
	if m.Raw {
		notes = append(notes, "raw database")
	}
	if !m.HasSecrets {
		notes = append(notes, "no secrets")
	}
	if m.Rotating != "" {
		notes = append(notes, "in a rotation of "+string(m.Rotating))
	}
	switch missing := m.MissingConfigs(); {
	case len(missing) == len(m.Nodes):
		notes = append(notes, "no configs")
	case len(missing) > 3:
		notes = append(notes, "no config of "+countOf(len(missing), "node"))
	case len(missing) > 0:
		notes = append(notes, "no config of "+strings.Join(missing, ", "))
	}
	return notes
}
