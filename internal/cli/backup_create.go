package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
)

func (a *app) backupCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create",
		Short: "Back up etcd, the machine configs and the secrets",
		Long: `Create streams a snapshot of etcd into a new set, with every node's machine config
and the cluster's secrets, and then applies the retention. It changes no machine
and takes no lock, so it can run beside a rollout.

With --configs the set has no snapshot, so etcd may be down. The retention then
counts only such sets.`,
		Example: "  lemnos backup create --store s3://backups/prod --age age1… --keep 14",
		Args:    noArgs,
	}
	o, store := addLiveFlags(cmd, 0), addStoreFlags(cmd)
	store.addRecipientFlags(cmd)
	store.addRetentionFlags(cmd)
	salvage := cmd.Flags().Bool("salvage", false, "copy each member's own data into a set of its own, even if etcd is down or corrupt")
	configs := cmd.Flags().Bool("configs", false, "back up only the machine configs and the secrets")
	cmd.MarkFlagsMutuallyExclusive("salvage", "configs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case *salvage:
			o.plan.Request.Action = plan.Salvage
		case *configs:
			o.plan.Request.Action = plan.BackupConfigs
		default:
			o.plan.Request.Action = plan.Backup
		}
		return a.runBackup(cmd.Context(), o, store)
	}
	return cmd
}

// backupResult is what came of a backup.
type backupResult struct {
	Cluster string `json:"cluster"`
	Store   string `json:"store"`
	// ID is that of the first of the Sets, which are one but for a salvage.
	ID       string             `json:"id,omitempty"`
	Sets     []*backup.Manifest `json:"sets"`
	Removed  []string           `json:"removed"`
	Warnings []string           `json:"warnings"`
	Blockers []plan.Blocker     `json:"blockers"`
	Error    string             `json:"error,omitempty"`
}

func (a *app) runBackup(ctx context.Context, o *liveOptions, store *storeOptions) error {
	target, err := a.loadTarget(o)
	if err != nil {
		return err
	}
	repository, err := a.repository(store, target.project)
	if err != nil {
		return err
	}
	if err := writable(repository); err != nil {
		return err
	}
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()

	r, err := a.backUp(ctx, target.config, repository)
	if err == nil && len(r.Blockers) == 0 && len(r.Sets) > 0 {
		var removed []string
		if removed, err = repository.Prune(ctx, r.Sets[0], store.retention(target.project), a.Now()); err != nil {
			err = fmt.Errorf("the backup is complete, but older ones could not be removed: %w", err)
		}
		r.Removed = append(r.Removed, removed...)
	}
	if err != nil {
		r.Error = err.Error()
	}
	if err := errors.Join(err, a.printResult(r, backupText(r, o.plan.Request))); err != nil {
		return err
	}
	if len(r.Blockers) > 0 {
		return exitError{code: exitBlocked}
	}
	return nil
}

func writable(repository *backup.Repository) error {
	err := repository.CheckWritable()
	if errors.Is(err, backup.ErrNoRecipients) {
		return fmt.Errorf("%w: pass --age RECIPIENT or set spec.backup.ageRecipients, or else pass --no-encrypt", err)
	}
	return err
}

// backUp carries out a request that only reads, and so asks and locks nothing.
func (a *app) backUp(ctx context.Context, config engine.Config, repository *backup.Repository) (backupResult, error) {
	r := backupResult{Cluster: config.Cluster.Name, Store: repository.Store.String(), Removed: []string{}, Warnings: []string{}, Blockers: []plan.Blocker{}}
	sets := &setWriter{open: func() (*backup.Repository, error) { return repository, nil }, written: []*backup.Manifest{}}
	config.Backups, r.Sets = sets, sets.written
	e, err := engine.New(ctx, config)
	if err != nil {
		return r, err
	}
	defer e.Close()

	progress := a.newProgress()
	defer progress.pause()
	result, err := e.Apply(ctx, run.Options{Progress: progress.report, Approve: func(*plan.Plan) (bool, error) { return true, nil }})
	blockers, err := run.Split(err)
	if r.Blockers = append(r.Blockers, blockers...); result.Plan != nil {
		r.Blockers = append(r.Blockers, result.Plan.Blockers...)
	}
	for _, s := range result.Done {
		r.Warnings = append(r.Warnings, s.Warnings...)
	}
	if r.Sets = sets.written; len(r.Sets) > 0 {
		r.ID = r.Sets[0].ID
	}
	return r, err
}

func backupText(r backupResult, request plan.Request) string {
	var b strings.Builder
	writeBlockers(&b, r.Blockers, request)
	for _, warning := range r.Warnings {
		fmt.Fprintf(&b, "! %s\n", warning)
	}
	for _, m := range r.Sets {
		encryption := "NOT encrypted"
		if m.Encrypted() {
			encryption = "encrypted for " + countOf(len(m.Recipients), "recipient")
		}
		content := fmt.Sprintf("%s from %s", plan.Bytes(m.Size()), m.Member)
		if !m.HasDatabase() {
			content = "the configs of " + countOf(len(m.Nodes)-len(m.MissingConfigs()), "node")
		}
		fmt.Fprintf(&b, "Backed up %s as %s in %s: %s, %s.\n", r.Cluster, m.ID, r.Store, content, encryption)
	}
	if len(r.Removed) > 0 {
		fmt.Fprintf(&b, "Removed, by retention: %s.\n", strings.Join(r.Removed, ", "))
	}
	return b.String()
}

// setWriter implements engine.Backups. It opens its repository only when a
// step needs it, and remembers what it has written. Its steps run one at a time.
type setWriter struct {
	open func() (*backup.Repository, error)
	// bare, if set, says whether to leave the secrets and the configs out.
	bare    func() bool
	written []*backup.Manifest
}

func (w *setWriter) Write(ctx context.Context, contents backup.Contents) (*backup.Manifest, error) {
	repository, err := w.open()
	if err == nil {
		err = writable(repository)
	}
	if err != nil {
		return nil, err
	}
	if w.bare != nil && w.bare() {
		contents.Secrets, contents.Rotation = nil, nil
		for i := range contents.Nodes {
			contents.Nodes[i].Config = nil
		}
	}
	m, err := repository.Write(ctx, contents)
	if err == nil {
		w.written = append(w.written, m)
	}
	return m, err
}
