package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/fleet"
	"lemnos.dev/lemnos/internal/ui"
)

func (a *app) uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a dashboard of the fleet, or of one cluster file",
		Long: `Ui serves a web page on loopback until it is stopped, and prints the address, which holds
a token. The page shows and does what your kubeconfig may on a management cluster.

With -f it looks at that file's machines directly, as status and plan do, and changes nothing.`,
		Example: "  lemnos ui\n  lemnos ui -f prod/cluster.yaml",
		Args:    noArgs,
	}
	where, f := addManagementFlags(cmd), cmd.Flags()
	f.Lookup("namespace").Usage = "show only `NAMESPACE` (default: all, or if you may not list those the context's)"
	file := &liveOptions{project: &load.Options{}}
	f.StringArrayVarP(&file.project.Files, "file", "f", nil, "show the cluster in `FILE`, with no operator; can be repeated")
	f.StringVar(&file.project.SecretsFile, "secrets", "", "with -f, read the secrets from `FILE`, whatever the cluster file says")
	f.StringVar(&file.talosconfig, "talosconfig", "", "with -f, reach Talos with the credentials in `FILE`, and Kubernetes with --kubeconfig")
	f.StringVar(&file.stateDir, "state-dir", "", "with -f, read the local journal from `DIR`")
	address := f.String("listen", "127.0.0.1:0", "listen on this loopback `HOST:PORT`; port 0 takes any")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		source, err := a.uiSource(ctx, cmd, where, file)
		if err != nil {
			return err
		}
		server, err := ui.Listen(ctx, *address, source)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		if !a.wantsJSON() {
			fmt.Fprintln(a.Err, "The dashboard is at this address, which is as good as your credentials. Ctrl-C stops it.")
		}
		if err := a.printResult(struct {
			URL string `json:"url"`
		}{server.URL()}, server.URL()+"\n"); err != nil {
			return err
		}
		return server.Serve(ctx)
	}
	return cmd
}

func (a *app) uiSource(ctx context.Context, cmd *cobra.Command, where *fleet.Options, file *liveOptions) (ui.Source, error) {
	given := cmd.Flags().Changed
	switch direct := given("file"); {
	case direct && (given("context") || given("namespace")):
		return nil, usagef("-f shows one cluster with no operator, and takes no --context or --namespace")
	case !direct && slices.ContainsFunc([]string{"secrets", "talosconfig", "state-dir"}, given):
		return nil, usagef("--secrets, --talosconfig and --state-dir go with -f")
	case !direct:
		client, err := fleet.New(*where)
		if err != nil {
			return nil, fmt.Errorf("%w; to see a cluster that has no operator, give -f FILE", err)
		}
		return ui.NewManagement(ctx, client, given("namespace")), nil
	}
	file.kubeconfig, file.cniPack = where.Kubeconfig, true
	first, err := a.loadTarget(file)
	if err != nil {
		return nil, err
	}
	// The file's warnings have been printed once.
	quiet := *a
	quiet.Err = io.Discard
	watched := &watchedTarget{app: &quiet, options: file, target: first}
	watched.stamp = watched.stampNow()
	return ui.NewFile(ctx, strings.Join(file.project.Files, ", "), watched.load), nil
}

// watchedTarget loads a project again only when one of its files has changed, since a key may be in a KMS, and a file a pipe.
type watchedTarget struct {
	app     *app
	options *liveOptions

	mu     sync.Mutex
	target *target
	stamp  string
	err    error
}

func (w *watchedTarget) stampNow() string {
	var stamp []byte
	for _, path := range slices.Concat(w.target.project.Inputs, []string{w.options.talosconfig, w.options.kubeconfig}) {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			stamp = fmt.Appendln(stamp, path, info.Size(), info.ModTime())
		}
	}
	return string(stamp)
}

func (w *watchedTarget) load() (*ui.Target, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	// What a failure lacks may be a file that is not among the known ones.
	if now := w.stampNow(); now != w.stamp || w.err != nil {
		var next *target
		if next, w.err = w.app.loadTarget(w.options); w.err != nil {
			return nil, w.err
		}
		w.target, w.stamp = next, now
	}
	t := w.target
	shown := &ui.Target{Project: t.project, Config: t.config}
	if t.project.Cluster.Backup.Store != "" {
		shown.Store = func() (*backup.Repository, error) { return w.app.repository(&storeOptions{}, t.project) }
	}
	return shown, nil
}
