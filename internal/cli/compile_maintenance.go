package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/bootstrap"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/request"
)

var bundleOperations = []string{
	string(v1alpha1.BundleUpgrade), string(v1alpha1.BundleReboot), string(v1alpha1.BundleDrain), string(v1alpha1.BundleBackup), string(v1alpha1.BundleDefrag),
}

// maintenanceOptions are the flags of compile maintenance.
type maintenanceOptions struct {
	*liveOptions

	bundle v1alpha1.MaintenanceBundle
	dir    string
}

func (a *app) compileMaintenanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "maintenance " + strings.Join(bundleOperations, "|"),
		Short: "Plan an operation now, for the operator to run later",
		Long: `Maintenance looks at the machines, plans one operation and writes a MaintenanceBundle
with its steps. It only reads. The operator refuses the bundle if those steps, their
machines or etcd's members have changed by the time that it runs.

A backup goes to the store in the cluster file, which must be an S3 bucket that can be
listed from here. The exit code is 3, and nothing is written, if the plan has a blocker.`,
		Example: `  lemnos compile maintenance upgrade --talos v1.12.7 --out requests
  lemnos compile maintenance reboot --node prod-general-0 --not-before 2027-01-09T02:00:00Z`,
		ValidArgs: bundleOperations,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(bundleOperations, args[0]) {
				return usagef("%q takes one of %s", cmd.CommandPath(), strings.Join(bundleOperations, ", "))
			}
			return nil
		},
	}
	o, f := &maintenanceOptions{liveOptions: addLiveFlags(cmd, 2*time.Minute)}, cmd.Flags()
	o.addFilterFlags(cmd)
	o.addConsentFlags(cmd)
	spec := &o.bundle.Spec
	f.StringVar(&spec.TalosVersion, "talos", "", "upgrade Talos to `VERSION`")
	f.StringVar(&spec.KubernetesVersion, "kubernetes", "", "upgrade Kubernetes to `VERSION`")
	f.Func("not-before", "let it begin no earlier than `TIME`, such as 2027-01-09T02:00:00Z", func(text string) error {
		at, err := time.Parse(time.RFC3339, text)
		if spec.NotBefore = new(metav1.NewTime(at)); err != nil {
			return errors.New("write a time such as 2027-01-09T02:00:00Z")
		}
		return nil
	})
	f.StringVar(&o.bundle.Name, "name", "", "call the bundle `NAME` (default: the cluster, the operation and the time)")
	f.StringVarP(&o.bundle.Namespace, "namespace", "n", "", "put it in `NAMESPACE` (default: the file's, or "+bootstrap.DefaultNamespace+")")
	f.StringVar(&o.dir, "out", "", "write it to `DIR`/NAME.yaml, instead of standard output")
	must(cmd.MarkFlagDirname("out"))
	needsSecrets(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		spec.Operation = v1alpha1.BundleOperation(args[0])
		if err := o.check(); err != nil {
			return err
		}
		ctx, cancel := o.withTimeout(cmd.Context())
		defer cancel()
		if err := a.planBundle(ctx, o); err != nil {
			return err
		}
		return a.writeBundle(o)
	}
	return cmd
}

func (o *maintenanceOptions) check() error {
	operation, targeted := o.bundle.Spec.Operation, len(o.plan.Nodes)+len(o.plan.Pools) > 0
	switch {
	case (operation == v1alpha1.BundleUpgrade) != (o.bundle.Spec.Versions != v1alpha1.Versions{}):
		return usagef("an upgrade takes --talos or --kubernetes, and no other operation does")
	case (operation == v1alpha1.BundleReboot || operation == v1alpha1.BundleDrain) && !targeted:
		return usagef("a %s takes --node or --pool", operation)
	case (operation == v1alpha1.BundleBackup || operation == v1alpha1.BundleDefrag) && targeted:
		return usagef("a %s is of the whole cluster, and takes no --node or --pool", operation)
	case o.bundle.Name != "" && len(validation.IsDNS1123Subdomain(o.bundle.Name)) > 0:
		return usagef("--name has lower-case letters, digits and inner hyphens or dots")
	case o.bundle.Namespace != "" && len(validation.IsDNS1123Label(o.bundle.Namespace)) > 0:
		return usagef("--namespace has at most 63 lower-case letters, digits and inner hyphens")
	}
	return nil
}

// describeBundle fills in all of the bundle that takes no look at a machine.
func (a *app) describeBundle(ctx context.Context, o *maintenanceOptions) error {
	t, err := a.loadTarget(o.liveOptions)
	if err != nil {
		return err
	}
	b, declared, now := &o.bundle, t.project.Declared(), a.Now().UTC()
	b.APIVersion, b.Kind = v1alpha1.APIVersion, v1alpha1.KindOf(b)
	b.Namespace = cmp.Or(b.Namespace, declared.Namespace, bootstrap.DefaultNamespace)
	b.Name = cmp.Or(b.Name, fmt.Sprintf("%s-%s-%s", declared.Name, b.Spec.Operation, now.Format("20060102-150405")))
	b.Spec.Cluster, b.Spec.Format, b.Spec.PlannedAt = declared.Name, v1alpha1.BundleFormat, metav1.NewTime(now)
	for _, allowance := range o.plan.Allow {
		b.Spec.Allow = append(b.Spec.Allow, allowance.String())
	}
	for _, skip := range o.plan.Skip {
		b.Spec.Skip = append(b.Spec.Skip, strings.TrimSuffix(skip.Check+"="+skip.Node, "="))
	}
	if b.Spec.Nodes, err = o.nodes(t); err != nil || b.Spec.Operation != v1alpha1.BundleBackup {
		return err
	}

	if store := t.project.Cluster.Backup; !strings.HasPrefix(store.Store, "s3://") || store.S3.SecretRef == nil {
		return errors.New("the operator has no store for this backup: set spec.backup.store to s3://BUCKET/PREFIX, and name its credentials in s3.secretRef")
	}
	repository, err := a.repository(&storeOptions{}, t.project)
	if err == nil {
		err = writable(repository)
	}
	if err == nil {
		_, err = repository.List(ctx)
	}
	return err
}

// nodes returns those that the flags select, in their order.
func (o *maintenanceOptions) nodes(t *target) ([]string, error) {
	c, names := t.project.Cluster, []string(nil)
	add := func(name string) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range o.plan.Nodes {
		if _, declared := c.Node(name); !declared {
			return nil, fmt.Errorf("the cluster has no node %q", name)
		}
		add(name)
	}
	for _, pool := range o.plan.Pools {
		found := false
		for _, n := range c.Nodes {
			if cmp.Or(n.Pool, plan.ControlPlanePool) == pool {
				found = true
				add(n.Name)
			}
		}
		if !found {
			return nil, fmt.Errorf("the cluster has no pool %q with named nodes", pool)
		}
	}
	if len(names) == 0 && len(c.CountedPools) > 0 && o.bundle.Spec.Operation == v1alpha1.BundleUpgrade {
		return nil, fmt.Errorf("only the operator can plan for the counted pool %s: name the others with --pool, or use an UpgradePolicy", c.CountedPools[0])
	}
	return names, nil
}

func (a *app) planBundle(ctx context.Context, o *maintenanceOptions) error {
	if err := a.describeBundle(ctx, o); err != nil {
		return err
	}
	in, err := request.Of(&o.bundle)
	if err != nil {
		return err
	}
	for i := range in.Parts {
		// It is the operator that will act, so its claim is not in the way.
		in.Parts[i].TakeOver = true
	}
	o.project.Edit, o.plan = in.Retarget, in.Parts[0]

	return a.inspect(ctx, o.liveOptions, func(ctx context.Context, e *engine.Engine) error {
		preview, err := e.Preview(ctx, in.Parts)
		if err != nil {
			return err
		}
		p, spec := preview.Plan, &o.bundle.Spec
		fmt.Fprint(a.Err, planText(p))
		switch spec.Steps, spec.Basis = executor.Describe(p), preview.Basis; {
		case len(p.Blockers) > 0:
			return exitError{code: exitBlocked}
		case len(p.Steps) == 0:
			return errors.New("there is nothing to do, so no bundle is written")
		case p.Partial:
			return errors.New("a change to the cluster is under way: plan once it has ended")
		case len(spec.Steps) < len(p.Steps):
			return fmt.Errorf("%d steps are more than a bundle holds: make one for each pool", len(p.Steps))
		}
		return nil
	})
}

func (a *app) writeBundle(o *maintenanceOptions) error {
	text, err := yaml.Marshal(&o.bundle)
	if err != nil {
		return err
	}
	if o.dir == "" {
		return a.printResult(&o.bundle, string(text))
	}
	path := filepath.Join(o.dir, o.bundle.Name+".yaml")
	if err := cmp.Or(os.MkdirAll(o.dir, 0o755), os.WriteFile(path, text, 0o644)); err != nil {
		return fmt.Errorf("write the bundle: %w", err)
	}
	return a.printResult(struct {
		Files []string `json:"files"`
	}{[]string{path}}, "Wrote "+path+"\n")
}
