package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/load"
)

// backupCommand groups the commands that need only a store, after those in more.
func (a *app) backupCommand(more ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup",
		Short: "Make, list, check and unpack backups",
		Long: `A backup holds an etcd snapshot, every node's machine config and the cluster's
secrets. List, verify and extract contact no machine, and with --store they need
no cluster file.`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(more...)
	cmd.AddCommand(a.backupListCommand(), a.backupVerifyCommand(), a.backupExtractCommand())
	return cmd
}

// shelfOptions say which backups an offline command looks at.
type shelfOptions struct {
	*storeOptions

	cmd     *cobra.Command
	project load.Options
	cluster string
	configs bool
}

func addShelfFlags(cmd *cobra.Command) *shelfOptions {
	o := &shelfOptions{storeOptions: addStoreFlags(cmd), cmd: cmd, project: load.Options{NoBundle: true}}
	cmd.Flags().StringArrayVarP(&o.project.Files, "file", "f", []string{load.DefaultFile}, "read the cluster from `FILE`; can be repeated")
	cmd.Flags().StringVar(&o.cluster, "cluster", "", "look at the backups of the cluster `NAME`; with --store, cluster.yaml is then not read")
	must(cmd.MarkFlagFilename("file", "yaml", "yml"))
	return o
}

// shelf returns the repository, and the project unless it does without one.
func (a *app) shelf(o *shelfOptions) (r *backup.Repository, project *load.Project, err error) {
	_, err = os.Lstat(load.DefaultFile)
	implied := !errors.Is(err, fs.ErrNotExist) && (o.location == "" || o.cluster == "")
	if implied || o.cmd.Flags().Changed("file") {
		if project, err = load.Load(o.project); err != nil {
			if o.location != "" && !a.wantsJSON() {
				fmt.Fprintln(a.Err, "To do without the cluster file, give --store and --cluster, and no -f.")
			}
			return nil, nil, err
		}
	}
	if r, err = a.repository(o.storeOptions, project); err != nil {
		return nil, nil, err
	}
	r.Cluster = cmp.Or(o.cluster, r.Cluster)
	return r, project, nil
}

// addOpenFlags is for commands that open one set.
func (o *shelfOptions) addOpenFlags() {
	o.addKeyFlags(o.cmd)
	o.cmd.Flags().BoolVar(&o.configs, "configs", false, "without an ID, take the latest set that holds machine configs, with or without a snapshot")
}

// openSet opens the set that a command's argument names, or the latest.
func (o *shelfOptions) openSet(ctx context.Context, r *backup.Repository, args []string) (*backup.Set, error) {
	id, open := backup.Latest, r.Open
	if len(args) > 0 {
		id = args[0]
	}
	if o.configs {
		open = r.OpenConfigs
	}
	set, err := open(ctx, id)
	return set, adviseOnBackup(err)
}

// atMostOneID allows the ID of a backup.
func atMostOneID(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return usagef("%q takes one ID at most, but got %d", cmd.CommandPath(), len(args))
	}
	return nil
}
