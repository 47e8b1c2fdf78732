package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/secrets"
)

func (a *app) backupVerifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [ID]",
		Short: "Check that a backup could be restored",
		Long: `Verify does all that a restore does before it touches a machine. It downloads and
decrypts the latest backup or the one with ID, checks every checksum and the
database's structure, counts the objects, and decrypts the Kubernetes Secrets with
the cluster's current secrets. Without those it uses the backup's own, and says so.

It needs room for the database in TMPDIR. Of a set without one, it checks the
checksums and that each machine config can be read.`,
		Example: "  lemnos backup verify -f prod/cluster.yaml\n  lemnos backup verify --store s3://backups/talos --age-key-file key.txt",
		Args:    atMostOneID,
	}
	o := addShelfFlags(cmd)
	o.addOpenFlags()
	cmd.Flags().StringVar(&o.project.SecretsFile, "secrets", "", "read the current secrets from `FILE`, whatever the cluster file says")
	noSecrets := cmd.Flags().Bool("no-secrets", false, "check against the backup's own secrets, instead of the current ones")
	cmd.MarkFlagsMutuallyExclusive("secrets", "no-secrets")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.project.NoBundle = *noSecrets
		result, err := a.verifyBackup(cmd.Context(), o, args)
		if err != nil {
			return err
		}
		return a.printResult(result, result.text())
	}
	return cmd
}

// secretsOrigin says whose secrets a database was checked against.
type secretsOrigin string

const (
	currentSecrets secretsOrigin = "current"
	ownSecrets     secretsOrigin = "backup"
	withoutSecrets secretsOrigin = "none"
)

type verifyResult struct {
	Backup         *backup.Manifest `json:"backup"`
	Database       backup.Report    `json:"database,omitzero"`
	CheckedAgainst secretsOrigin    `json:"checkedAgainst"`
	Warnings       []string         `json:"warnings"`
}

func (a *app) verifyBackup(ctx context.Context, o *shelfOptions, args []string) (*verifyResult, error) {
	r, project, err := a.shelf(o)
	if err != nil {
		return nil, err
	}
	if project == nil && o.project.SecretsFile != "" {
		return nil, usagef("--secrets needs a cluster file")
	}
	set, err := o.openSet(ctx, r, args)
	if err != nil {
		return nil, err
	}
	own, err := set.Secrets(ctx)
	if err != nil {
		return nil, err
	}
	bundle, origin := secretsToCheck(project, set.Manifest.Cluster, own)
	result := &verifyResult{Backup: set.Manifest, CheckedAgainst: origin, Warnings: []string{}}
	if own != nil && backup.FingerprintsOf(bundle) != set.Manifest.CAs {
		result.Warnings = append(result.Warnings, "The backup was made with other CAs than the cluster has now. Make a new one.")
	}
	if !set.Manifest.HasDatabase() {
		_, err := engine.StageConfigs(ctx, set)
		return result, err
	}

	snapshot, err := set.Stage(ctx, bundle)
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	result.Database = snapshot.Report
	if n := snapshot.Secrets.Unreadable; n > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("A restored cluster could not read %s, written with another key.", countOf(n, "Secret")))
	}
	return result, nil
}

func secretsToCheck(project *load.Project, cluster string, own *secrets.Bundle) (*secrets.Bundle, secretsOrigin) {
	switch {
	case project != nil && project.Secrets != nil && project.Cluster.Name == cluster:
		return project.Secrets, currentSecrets
	case own != nil:
		return own, ownSecrets
	}
	return nil, withoutSecrets
}

func (v *verifyResult) text() string {
	var b strings.Builder
	m, db := v.Backup, &v.Database
	fmt.Fprintf(&b, "Backup %s of %s is good.\n", m.ID, m.Cluster)
	if m.HasDatabase() {
		fmt.Fprintf(&b, "  Taken:     %s, from %s\n", m.Time.Format(time.RFC3339), cmp.Or(m.Member, "an unknown member"))
		fmt.Fprintf(&b, "  Database:  %s, revision %d\n", plan.Bytes(db.Size), db.Revision)
		fmt.Fprintf(&b, "  Objects:   %d%s\n", db.Objects, commonestResources(db.Resources))
	} else {
		fmt.Fprintf(&b, "  Taken:     %s\n  Database:  none, so etcd cannot be restored from it\n", m.Time.Format(time.RFC3339))
	}
	fmt.Fprintf(&b, "  Configs:   %d of %s\n", len(m.Nodes)-len(m.MissingConfigs()), countOf(len(m.Nodes), "node"))
	switch s := db.Secrets; {
	case !m.HasDatabase():
	case !s.Checked:
		fmt.Fprintf(&b, "  Secrets:   not checked, since %s\n", s.Skipped)
	case v.CheckedAgainst == currentSecrets:
		fmt.Fprintf(&b, "  Secrets:   the cluster's current secrets decrypt %d of %d\n", s.Decrypted, s.Total)
	default:
		fmt.Fprintf(&b, "  Secrets:   the backup's own secrets decrypt %d of %d; the current ones were not checked\n", s.Decrypted, s.Total)
	}
	if notes := backupNotes(m); len(notes) > 0 {
		fmt.Fprintf(&b, "  Notes:     %s\n", strings.Join(notes, "; "))
	}
	for _, warning := range v.Warnings {
		fmt.Fprintf(&b, "Warning: %s\n", warning)
	}
	return b.String()
}

// commonestResources returns, for example, " (pods 12, secrets 3)".
func commonestResources(counts map[string]int) string {
	const most = 5
	if len(counts) == 0 {
		return ""
	}
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(cmp.Compare(counts[b], counts[a]), cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprintf("%s %d", name, counts[name])
	}
	if len(names) > most {
		names = append(names[:most], "...")
	}
	return " (" + strings.Join(names, ", ") + ")"
}
