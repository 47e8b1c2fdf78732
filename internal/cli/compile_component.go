package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/access/catalog"
	"lemnos.dev/lemnos/internal/compiler/bootstrap"
	"lemnos.dev/lemnos/internal/compiler/component"
	"lemnos.dev/lemnos/internal/fleet"
)

func (a *app) compileComponentCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "component [NAME]",
		Short: "Write the RBACProfiles that a component needs",
		Long: `Component writes an RBACProfile for each principal of a component from the catalog, of
a descriptor file, or of a built pack. With --ceiling it prints the entries of an
RBACPolicy that would admit them.

With --discover it reads a live cluster, and reports who has rights there that no profile
gives them. The exit code is then 2 if anybody does.`,
		Example: `  lemnos compile component cert-manager --cluster prod --out access
  lemnos compile component cert-manager --ceiling
  lemnos compile component --pack packs/cilium --selector tier=edge
  lemnos compile component --discover --kubeconfig prod.kubeconfig`,
		ValidArgs: catalog.Names(),
		Args:      takes(0, 1),
	}
	o, f := &componentOptions{}, cmd.Flags()
	f.BoolVar(&o.list, "list", false, "list the catalog")
	f.StringVar(&o.descriptor, "descriptor", "", "read a ComponentDescriptor from `FILE`")
	f.StringVar(&o.pack, "pack", "", "cover the RBAC of the pack that was built into `DIR`")
	f.BoolVar(&o.discover, "discover", false, "report the rights in a live cluster that no profile covers")
	f.StringArrayVar(&o.target.Clusters, "cluster", nil, "ask for the rights on the TalosCluster `NAME`; can be repeated")
	f.Func("selector", "ask for them on the clusters with the `LABELS`, such as tier=edge", o.addSelector)
	f.BoolVar(&o.allClusters, "all-clusters", false, "ask for them on every cluster in the namespace")
	f.StringVarP(&o.target.Namespace, "namespace", "n", bootstrap.DefaultNamespace, "put the profiles in `NAMESPACE`, which is that of their TalosClusters")
	f.StringVar(&o.target.Prefix, "name", "", "begin the names of the profiles and files with `NAME` (default: the component's)")
	f.StringVar(&o.installNamespace, "install-namespace", "", "take the component to be installed in `NAMESPACE` (default: its usual one)")
	f.BoolVar(&o.ceiling, "ceiling", false, "print the entries of an RBACPolicy that admit the profiles, instead of those")
	f.StringVar(&o.dir, "out", "", "write the profiles to `DIR`, instead of standard output")
	f.StringVar(&o.live.Kubeconfig, "kubeconfig", "", "with --discover or --pack, read the cluster that `FILE` reaches")
	f.StringVar(&o.live.Context, "context", "", "use the kubeconfig's context `NAME`")
	f.DurationVar(&o.timeout, "timeout", 2*time.Minute, "give up on that cluster after `DURATION`")
	must(errors.Join(cmd.MarkFlagDirname("out"), cmd.MarkFlagDirname("pack")))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.name = strings.Join(args, "")
		if err := cmp.Or(noEmptyFlags(cmd, "kubeconfig", "context", "install-namespace", "out"), o.checkSource(), o.checkTarget(), o.checkNames()); err != nil {
			return err
		}
		o.settleTarget()
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), o.timeout, fmt.Errorf("gave up after the --timeout of %s", o.timeout))
		defer cancel()
		switch {
		case o.list:
			return a.listCatalog()
		case o.discover:
			return a.discover(ctx, o)
		}
		c, err := o.component(ctx)
		if err != nil {
			return err
		}
		return a.writeComponent(c, o)
	}
	return cmd
}

func (a *app) listCatalog() error {
	type entry struct {
		Name       string   `json:"name"`
		Version    string   `json:"version"`
		Namespace  string   `json:"namespace"`
		Principals []string `json:"principals"`
	}
	var entries []entry
	rows := []string{"NAME\tVERSION\tNAMESPACE\tSERVICEACCOUNTS"}
	for _, name := range catalog.Names() {
		d, err := catalog.Find(name)
		if err != nil {
			return err
		}
		e := entry{Name: name, Version: d.Spec.Version, Namespace: d.Spec.Namespace}
		for _, p := range d.Spec.Principals {
			e.Principals = append(e.Principals, p.Name)
		}
		entries, rows = append(entries, e), append(rows, strings.Join([]string{name, e.Version, e.Namespace, strings.Join(e.Principals, ", ")}, "\t"))
	}
	return a.printResult(struct {
		Components []entry `json:"components"`
	}{entries}, tableOf("", rows))
}

func (o *componentOptions) component(ctx context.Context) (*component.Component, error) {
	if o.pack == "" {
		read, from := catalog.Find, o.name
		if o.descriptor != "" {
			read, from = component.ReadDescriptor, o.descriptor
		}
		d, err := read(from)
		if err != nil {
			return nil, err
		}
		return component.Of(d, o.installNamespace), nil
	}
	content, err := component.ReadPack(o.pack)
	var cluster []access.Object
	if err == nil && o.live != (fleet.Options{}) {
		_, cluster, err = o.readCluster(ctx)
	}
	if err != nil {
		return nil, err
	}
	return component.OfPack(content, cluster)
}

func (o *componentOptions) readCluster(ctx context.Context) (*fleet.Client, []access.Object, error) {
	client, err := fleet.New(o.live)
	if errors.Is(err, fleet.ErrNoCluster) {
		return nil, nil, usagef("name the cluster to look at with --kubeconfig FILE, or set KUBECONFIG")
	} else if err != nil {
		return nil, nil, err
	}
	all, err := client.RBAC(ctx)
	return client, all, err
}

func (a *app) writeComponent(c *component.Component, o *componentOptions) error {
	profiles, err := c.Profiles(o.target)
	if err != nil {
		return errors.New(fleet.Cleaned(err.Error()))
	} else if len(profiles) == 0 {
		fmt.Fprintf(a.Err, "%s %s gives nobody a right, so it needs no profile.\n", c.Name, c.Version)
	}
	if o.ceiling {
		return a.printCeiling(c.Name+" "+c.Version, profiles, c.Exempt)
	}
	stream, err := component.Stream(append([]string{fmt.Sprintf("The RBACProfiles of %s %s, by lemnos compile component.", c.Name, c.Version)}, c.Notes...), profiles...)
	if err != nil {
		return err
	}
	result := struct {
		Profiles []accessv1.RBACProfile `json:"profiles"`
		Notes    []string               `json:"notes"`
		Files    []string               `json:"files"`
	}{profiles, append([]string{}, c.Notes...), []string{}}
	if o.dir == "" {
		return a.printResult(result, stream)
	}
	// With one file for them all, a principal that a new release drops loses its profile.
	path, err := component.Write(o.dir, cmp.Or(o.target.Prefix, c.Name), stream)
	if err != nil {
		return err
	}
	for _, note := range c.Notes {
		fmt.Fprintln(a.Err, strings.TrimSpace(fleet.Cleaned(note)))
	}
	result.Files = []string{path}
	return a.printResult(result, "Wrote "+path+"\n")
}

func (a *app) printCeiling(what string, profiles []accessv1.RBACProfile, exempt []accessv1.Principal) error {
	ceiling, warnings, err := component.CeilingFor(profiles, exempt)
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		fmt.Fprintln(a.Err, "warning:", warning)
	}
	text, err := component.Stream(append([]string{"To admit " + what + ", add this to the spec of each RBACPolicy that governs its clusters."}, warnings...), ceiling)
	if err != nil {
		return err
	}
	return a.printResult(ceiling, text)
}
