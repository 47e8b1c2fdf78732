package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/keyfile"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
)

// restoreOptions are the flags of restore.
type restoreOptions struct {
	*applyOptions

	store                  *storeOptions
	id, file, salvageTo    string
	configs, fromSurvivors bool
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore [ID]",
		Short: "Bring the cluster back from a backup",
		Long: `Restore verifies a backup, by default the latest, and starts etcd from it. What the
surviving control planes hold is copied first, and wiped with --allow wipe. While
etcd has quorum, it also takes --allow rewind.

Running it again picks up an interrupted restore. If the secrets file is lost, it
is written anew from the set.

With --configs it leaves etcd alone, and gives nodes the machine configs that they
had in the backup, by default the latest that holds any.`,
		Example: `  lemnos restore --store s3://backups/prod
  lemnos restore --snapshot db.snapshot --allow wipe
  lemnos restore --configs --node prod-general-0`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 || slices.Contains(args, "") {
				return usagef("%q takes the ID of one backup, or nothing", cmd.CommandPath())
			}
			return nil
		},
	}
	o, flags := &restoreOptions{applyOptions: addApplyFlags(cmd), store: addStoreFlags(cmd)}, cmd.Flags()
	o.addFilterFlags(cmd)
	o.store.addKeyFlags(cmd)
	o.store.addRecipientFlags(cmd)
	flags.StringVar(&o.file, "snapshot", "", "restore etcd from `FILE`, which talosctl etcd snapshot wrote")
	flags.BoolVar(&o.fromSurvivors, "from-survivors", false, "restore etcd from the newest data that a control plane still holds")
	flags.BoolVar(&o.configs, "configs", false, "restore machine configs instead of etcd")
	flags.StringVar(&o.salvageTo, "salvage-to", "", "copy what the survivors hold into `STORE` (default: the backup's store, or beside the snapshot)")
	cmd.MarkFlagsMutuallyExclusive("snapshot", "from-survivors", "configs")
	needsSecrets(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.id, o.plan.Request.Action = strings.Join(args, ""), plan.Restore
		switch {
		case o.id != "" && (o.file != "" || o.fromSurvivors):
			return usagef("an ID names a set in a store, and does not go with --snapshot or --from-survivors")
		case flags.Changed("snapshot") && o.file == "":
			return usagef("--snapshot names no file")
		case o.configs:
			o.plan.Request.Action = plan.RestoreConfigs
		case len(o.plan.Nodes)+len(o.plan.Pools) > 0:
			return usagef("etcd is restored for the whole cluster; --node and --pool go with --configs")
		}
		return a.runRestore(cmd.Context(), o)
	}
	return cmd
}

func (a *app) runRestore(ctx context.Context, o *restoreOptions) error {
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()

	r := &restoration{app: a, restoreOptions: o}
	defer func() { r.source.Close() }()
	if err := r.prepare(ctx); err != nil {
		return err
	}
	salvaged := &setWriter{open: r.salvageRepository, bare: func() bool { return r.bare }}
	r.target.config.Source, r.target.config.Backups = r.source, salvaged

	var planned []string
	o.approved = func(p *plan.Plan) error {
		for _, s := range p.Steps {
			planned = append(planned, s.Node)
		}
		return r.recoverSecrets()
	}
	o.epilogue = func(result run.Result, _ bool) (text string) {
		if o.configs {
			return restoredText(planned, result)
		}
		for _, m := range salvaged.written {
			text += fmt.Sprintf("What %s held is kept as the set %s in %s.\n", m.Member, m.ID, r.salvage.Store)
		}
		return text
	}
	return a.carryOut(ctx, o.applyOptions, r.target)
}

// recoverSecrets writes the set's secrets for a project that has lost its own.
func (r *restoration) recoverSecrets() error {
	project := r.target.project
	if !project.SecretsLost {
		return nil
	}
	options := keyfile.Options{AgeRecipients: r.store.recipients, NoEncrypt: r.store.noEncrypt, Now: r.Now}
	if len(options.AgeRecipients) == 0 && !options.NoEncrypt {
		options.AgeRecipients = r.set.Manifest.Recipients
	}
	files, err := keyfile.Open(project, options)
	if err != nil {
		return err
	}
	path, err := files.Create()
	if err == nil {
		project.SecretsLost = false
		fmt.Fprintf(r.Err, "Wrote the secrets of %s to %s.\n", r.set.Manifest.ID, path)
	}
	return err
}

// salvageRepository returns where the survivors' data goes. Unless the flags or
// the spec say otherwise, it is encrypted as what is being restored is.
func (r *restoration) salvageRepository() (_ *backup.Repository, err error) {
	if r.salvage != nil {
		return r.salvage, nil
	}
	options, project := *r.store, r.target.project
	switch {
	case r.salvageTo != "":
		options.location = r.salvageTo
	case r.file != "" && options.location == "":
		options.location = r.file + ".salvage"
	}
	repository, err := r.repository(&options, project)
	if err != nil {
		return nil, err
	}
	if len(repository.Recipients) == 0 && r.set != nil && !repository.Unencrypted {
		repository.Recipients, repository.Unencrypted = r.set.Manifest.Recipients, !r.set.Manifest.Encrypted()
	} else if len(repository.Recipients) == 0 && r.file != "" {
		repository.Unencrypted, r.bare = true, !repository.Unencrypted
	}
	r.salvage = repository
	return repository, nil
}

// restoredText says which of the planned nodes have their config back.
func restoredText(planned []string, result run.Result) string {
	var done []string
	for _, s := range result.Done {
		if s.Action == plan.UpdateConfig || s.Action == plan.Finish {
			done = append(done, s.Node)
		}
	}
	if result.Plan != nil {
		for _, b := range result.Plan.Blockers {
			planned = append(planned, b.Node)
		}
	}
	slices.Sort(planned)
	left := slices.DeleteFunc(slices.Compact(planned), func(node string) bool { return node == "" || slices.Contains(done, node) })

	var b strings.Builder
	if len(done) > 0 {
		fmt.Fprintf(&b, "Restored: %s.\n", strings.Join(done, ", "))
	}
	if len(left) > 0 {
		fmt.Fprintf(&b, "Not restored: %s.\n", strings.Join(left, ", "))
	}
	return b.String()
}
