package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/backup"
)

func (a *app) backupExtractCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "extract [ID] --out DIR",
		Short: "Unpack a backup into files that talosctl recovers from",
		Long: `Extract writes the latest backup, or the one with ID, as DIR/etcd.snapshot,
DIR/secrets.yaml and DIR/configs/<node>.yaml. The files hold the cluster's secrets
in plain text, so only their owner may read them. It overwrites nothing.`,
		Example: "  lemnos backup extract --store s3://backups/talos --out recovered",
		Args:    atMostOneID,
	}
	o := addShelfFlags(cmd)
	o.addOpenFlags()
	out := cmd.Flags().String("out", "", "write the files to `DIR`")
	must(cmd.MarkFlagDirname("out"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *out == "" {
			return usagef("extract needs --out DIR")
		}
		r, _, err := a.shelf(o)
		if err != nil {
			return err
		}
		set, err := o.openSet(cmd.Context(), r, args)
		if err != nil {
			return err
		}
		written, err := set.Extract(cmd.Context(), *out)
		if err != nil {
			return err
		}
		return a.reportExtracted(set.Manifest, written)
	}
	return cmd
}

func (a *app) reportExtracted(m *backup.Manifest, written *backup.Extracted) error {
	paths := slices.Concat([]string{written.Database, written.Secrets}, slices.Sorted(maps.Values(written.Configs)), []string{written.Manifest})
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == "" })
	err := a.printResult(struct {
		Backup *backup.Manifest  `json:"backup"`
		Files  *backup.Extracted `json:"files"`
	}{m, written}, strings.Join(paths, "\n")+"\n")
	if err != nil || a.wantsJSON() {
		return err
	}

	fmt.Fprintf(a.Err, "Extracted backup %s of %s", m.ID, m.Cluster)
	if notes := backupNotes(m); len(notes) > 0 {
		fmt.Fprintf(a.Err, " (%s)", strings.Join(notes, "; "))
	}
	if !m.HasDatabase() {
		fmt.Fprintln(a.Err, ". It holds no etcd snapshot.")
		return nil
	}
	command := "talosctl bootstrap --nodes NODE --recover-from " + shellWord(written.Database)
	if m.Raw {
		command += " --recover-skip-hash-check"
	}
	fmt.Fprintf(a.Err, ".\nTo recover by hand, once no control plane has etcd data, run:\n  %s\n", command)
	return nil
}
