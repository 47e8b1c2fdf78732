package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/pack/artifact"
	"lemnos.dev/lemnos/internal/pack/install"
	"lemnos.dev/lemnos/internal/statedir"
)

// liveCommands returns the commands that talk to machines.
func (a *app) liveCommands() []*cobra.Command {
	return []*cobra.Command{
		a.planCommand(), a.applyCommand(), a.statusCommand(), a.nodeCommand(), a.etcdCommand(),
		a.backupCommand(a.backupCreateCommand()), a.restoreCommand(), a.rotateCommand(), a.resetCommand(),
	}
}

// liveOptions are the flags that every live command takes.
type liveOptions struct {
	project                 *load.Options
	talosconfig, kubeconfig string
	stateDir                string
	timeout                 time.Duration
	plan                    plan.Options
	// cniPack is set by the commands that install it. No other must fail for want of its artifact.
	cniPack bool
}

func addLiveFlags(cmd *cobra.Command, timeout time.Duration) *liveOptions {
	o := &liveOptions{project: addProjectFlags(cmd)}
	flags := cmd.Flags()
	flags.DurationVar(&o.timeout, "timeout", timeout, "stop after this long; 0 for no limit")
	flags.StringVar(&o.talosconfig, "talosconfig", "", "reach Talos with the credentials in `FILE`, and read no secrets file")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "reach Kubernetes with the server and credentials in `FILE`")
	flags.StringVar(&o.stateDir, "state-dir", "", "keep the local journal and lock in `DIR` (default .lemnos/NAME beside the cluster file)")
	must(cmd.MarkFlagDirname("state-dir"))
	return o
}

// addFilterFlags gives cmd the flags --node and --pool.
func (o *liveOptions) addFilterFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&o.plan.Nodes, "node", nil, "work only on the node `NAME`; can be repeated")
	cmd.Flags().StringSliceVar(&o.plan.Pools, "pool", nil, "work only on the pool `NAME`, or on "+plan.ControlPlanePool+"; can be repeated")
	must(cmd.RegisterFlagCompletionFunc("node", o.completeNodes))
}

func (o *liveOptions) completeNodes(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if p, err := load.Load(load.Options{Files: o.project.Files, NoSecrets: true}); err == nil {
		for _, n := range p.Cluster.Nodes {
			names = append(names, n.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// addConsentFlags gives cmd the flags --allow and --skip.
func (o *liveOptions) addConsentFlags(cmd *cobra.Command) {
	var consents []string
	for _, consent := range plan.Consents() {
		consents = append(consents, string(consent))
	}
	cmd.Flags().Func("allow", "consent to `WHAT[=NODE]`, as a blocker names it; can be repeated", func(text string) error {
		allowance, err := plan.ParseAllowance(text)
		o.plan.Allow = append(o.plan.Allow, allowance)
		return err
	})
	completeWith(cmd, "allow", consents...)

	cmd.Flags().Func("skip", "skip a check as a blocker names it, `CHECK[=NODE]`; can be repeated", func(text string) error {
		skip, err := plan.ParseSkip(text)
		o.plan.Skip = append(o.plan.Skip, skip)
		return err
	})
	completeWith(cmd, "skip", cluster.Checks()...)
}

// withTimeout applies --timeout.
func (o *liveOptions) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("the --timeout of %s ran out", o.timeout))
}

// needsSecrets takes from cmd the flags that stand in for the secrets file.
func needsSecrets(cmd *cobra.Command) {
	names := []string{"talosconfig", "kubeconfig"}
	for _, name := range names {
		must(cmd.Flags().MarkHidden(name))
	}
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
			return usagef("%q takes the cluster's secrets, and no --%s", cmd.CommandPath(), names[i])
		}
		return nil
	}
}

// target is a cluster that a live command works on.
type target struct {
	project *load.Project
	config  engine.Config
	dir     statedir.Dir
}

// loadTarget loads all that the engine needs, and touches no machine.
func (a *app) loadTarget(o *liveOptions) (*target, error) {
	options := *o.project
	options.NoBundle = o.talosconfig != "" && options.SecretsFile == ""
	project, err := a.loadProject(&options)
	if err != nil {
		return nil, err
	}
	access, err := readAccess(o.talosconfig, o.kubeconfig, a.Now())
	if err != nil {
		return nil, err
	}

	t := &target{project: project, dir: o.dirOf(project)}
	t.config = engine.Config{Cluster: project.Cluster, Secrets: project.Secrets, Access: access, Options: o.plan, Journal: t.dir}
	if project.Rotation != nil {
		t.config.Rotation = &plan.Rotation{Rotation: project.Rotation, Staged: true}
	}
	if project.Cluster.Backup.Store != "" {
		t.config.Backups = &setWriter{open: func() (*backup.Repository, error) { return a.repository(&storeOptions{}, project) }}
	}
	if o.cniPack {
		t.config.CNIPack, err = readCNIPack(project)
	}
	return t, err
}

// readCNIPack returns nil for a cluster that leaves its pod network to others.
func readCNIPack(project *load.Project) (*install.Installation, error) {
	source := project.Cluster.CNIPack
	if source.Path == "" {
		return nil, nil
	}
	if !filepath.IsAbs(source.Path) {
		source.Path = filepath.Join(project.Dir, source.Path)
	}
	content, err := artifact.Read(source.Path, source.Digest)
	if err != nil {
		return nil, fmt.Errorf("read spec.cniPack: %w", err)
	}
	return &install.Installation{Pack: content, Digest: source.Digest, ClusterPack: source.Name}, nil
}

func (o *liveOptions) dirOf(project *load.Project) statedir.Dir {
	return statedir.Dir(cmp.Or(o.stateDir, filepath.Join(project.Dir, ".lemnos", project.Cluster.Name)))
}

// inspect runs a command that only reads.
func (a *app) inspect(ctx context.Context, o *liveOptions, use func(context.Context, *engine.Engine) error) error {
	t, err := a.loadTarget(o)
	if err != nil {
		return err
	}
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()

	e, err := engine.New(ctx, t.config)
	if err != nil {
		return err
	}
	defer e.Close()
	return use(ctx, e)
}
