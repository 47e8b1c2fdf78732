package cli

import (
	"bytes"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/install"
)

// placeholderRegistry has the chart's default image.
const placeholderRegistry = "registry.lemnos.dev"

func (a *app) compileLaunchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "launch",
		Short: "Write the operator's custom resource definitions",
		Long: `Launch writes the custom resource definitions, which come before "compile enable".
With --out it adds their readiness gates, as that command does.`,
		Example: "  lemnos compile launch | kubectl apply -f -",
		Args:    noArgs,
	}
	out := addBundleFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		bundle, err := install.Launch()
		if err != nil {
			return err
		}
		return a.emitBundle(bundle, out)
	}
	return cmd
}

func (a *app) compileEnableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enable",
		Short: "Write the operator's deployment, in phases",
		Long: `Enable writes what the Helm chart would install, as one stream for kubectl.

With --out, each numbered phase is a directory with a kustomization. Beside them,
enable.gates.json lists what to wait for after each phase, enable.flux.yaml has
Flux do so, and enable.sh does it with kubectl. Files from an earlier run that are
no longer needed are removed, and other files are left alone.

Values files are read in order, then --set, --set-string, and the other flags.`,
		Example: `  lemnos compile enable --image registry.example.com/lemnosd | kubectl apply -f -
  lemnos compile enable --values lemnos.yaml --out infrastructure/lemnos`,
		Args: noArgs,
	}
	out, chart := addBundleFlags(cmd), addChartFlags(cmd)
	namespace := cmd.Flags().String("namespace", install.DefaultNamespace, "run the manager in `NAMESPACE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		values, err := chart.values(cmd)
		if err != nil {
			return err
		}
		bundle, err := install.Enable(*namespace, values)
		if err != nil {
			return err
		}
		if bytes.Contains(bundle.Stream(), []byte(placeholderRegistry)) {
			fmt.Fprintf(a.Err, "warning: no image is published at %s. Give --image, and every other setting of an earlier installation.\n", placeholderRegistry)
		}
		return a.emitBundle(bundle, out)
	}
	return cmd
}

// chartFlags are the ways to give the chart's values.
type chartFlags struct {
	files, set, setString []string
	image                 string
}

// chartShortcuts maps a flag to the value that it sets.
var chartShortcuts = map[string]string{
	"replicas":        "replicas",
	"executor":        "executor",
	"results-path":    "results.path",
	"service-monitor": "metrics.serviceMonitor",
}

func addChartFlags(cmd *cobra.Command) *chartFlags {
	c, f := &chartFlags{}, cmd.Flags()
	f.StringArrayVar(&c.files, "values", nil, "read the chart's values from `FILE` (can be repeated)")
	f.StringArrayVar(&c.set, "set", nil, "set one of the chart's values, as `KEY=VALUE` (can be repeated)")
	f.StringArrayVar(&c.setString, "set-string", nil, "set a value to text, as `KEY=VALUE` (can be repeated)")
	f.StringVar(&c.image, "image", "", "run `IMAGE`, given as REPOSITORY[:TAG][@DIGEST]")
	f.Uint("replicas", 1, "run `N` managers, of which one leads")
	f.String("executor", "job", "carry out runs in `PLACE`: job or inline")
	f.String("results-path", "", "have the manager keep machine manifests under `PATH`")
	f.Bool("service-monitor", false, "add a ServiceMonitor and the alerts for the Prometheus Operator")
	completeWith(cmd, "executor", "job", "inline")
	return c
}

func (c *chartFlags) values(cmd *cobra.Command) (install.Values, error) {
	values := install.Values{}
	for _, path := range c.files {
		read, err := install.ReadValues(path)
		if err != nil {
			return nil, err
		}
		values.Merge(read)
	}
	for i, setting := range append(c.set, c.setString...) {
		if err := values.Set(setting, i >= len(c.set)); err != nil {
			return nil, usageError{err}
		}
	}
	for name, path := range chartShortcuts {
		if flag := cmd.Flag(name); flag.Changed {
			values.Put(path, flag.Value.String())
		}
	}
	if cmd.Flag("image").Changed {
		if err := values.SetImage(c.image); err != nil {
			return nil, usageError{err}
		}
	}
	return values, nil
}

// bundleFlags say where a bundle goes.
type bundleFlags struct {
	dir  string
	flux install.Flux
}

func addBundleFlags(cmd *cobra.Command) *bundleFlags {
	b, f := &bundleFlags{}, cmd.Flags()
	f.StringVar(&b.dir, "out", "", "write phases and gates to `DIR`")
	f.StringVar(&b.flux.Source, "flux-source", "flux-system", "the `NAME` of Flux's GitRepository that holds --out")
	f.StringVar(&b.flux.Path, "flux-path", "", "the `PATH` of --out in that repository (default: --out, if it is under the working directory)")
	must(cmd.MarkFlagDirname("out"))
	return b
}

func (a *app) emitBundle(bundle *install.Bundle, to *bundleFlags) error {
	if to.dir == "" {
		if a.wantsJSON() {
			return a.printJSON(struct {
				*install.Bundle
				Manifests string `json:"manifests"`
			}{bundle, string(bundle.Stream())})
		}
		_, err := a.Out.Write(bundle.Stream())
		return err
	}

	flux := to.flux
	if flux.Path == "" && filepath.IsLocal(to.dir) {
		flux.Path = filepath.ToSlash(to.dir)
	}
	written, err := bundle.Write(to.dir, flux)
	if err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			*install.Bundle
			install.Written
		}{bundle, written})
	}
	for _, path := range written.Removed {
		fmt.Fprintf(a.Err, "Removed %s\n", path)
	}
	for _, path := range written.Files {
		if _, err := fmt.Fprintln(a.Out, path); err != nil {
			return err
		}
	}
	return nil
}
