package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/bootstrap"
)

func (a *app) compileBootstrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bootstrap",
		Short: "Turn a cluster file into a TalosCluster and its Secrets",
		Long: `Bootstrap turns a cluster file into what the operator takes. Plain patch files go
inline. Encrypted patches, values and the cluster's secrets become Secrets.

The Secrets are encrypted with SOPS, as Flux reads them, for the matching rule in
.sops.yaml, the recipients of the secrets file, and --age. In DIR, one whose content
and recipients are unchanged keeps its ciphertext, and stale files are removed.

With --no-secrets the Secrets are neither written nor checked. Nor are the machines,
if the cluster has valuesFrom or an encrypted patch.`,
		Example: `  lemnos compile bootstrap -f prod/cluster.yaml --out clusters/prod --age age1...
  lemnos compile bootstrap -f prod/cluster.yaml --out clusters/prod --no-secrets --check
  lemnos compile bootstrap --mode import --no-encrypt | kubectl apply -f -`,
		Args: noArgs,
	}
	var o bootstrap.Options
	project, f := addOfflineFlags(cmd), cmd.Flags()
	dir := f.String("out", "", "write the files and a kustomization to `DIR`, instead of standard output")
	check := f.Bool("check", false, "write nothing, and exit with 2 if DIR would change")
	f.StringVarP(&o.Namespace, "namespace", "n", "", "put the objects in `NAMESPACE` (default: the file's, or "+bootstrap.DefaultNamespace+")")
	f.StringVar((*string)(&o.Mode), "mode", "", "set spec.mode to `MODE`: bootstrap or import")
	f.StringVar((*string)(&o.Role), "role", "", "set spec.role to `ROLE`: management or tenant")
	f.BoolVar(&o.Machines, "machines", false, "also write a TalosMachine for each node to DIR/machines, for review")
	addEncryptionFlags(cmd, &o.AgeRecipients, &o.NoEncrypt)
	must(cmd.MarkFlagDirname("out"))
	completeWith(cmd, "mode", string(v1alpha1.ModeBootstrap), string(v1alpha1.ModeImport))
	completeWith(cmd, "role", string(v1alpha1.RoleManagement), string(v1alpha1.RoleTenant))

	cmd.RunE = func(*cobra.Command, []string) error {
		switch {
		case !slices.Contains([]v1alpha1.Mode{"", v1alpha1.ModeBootstrap, v1alpha1.ModeImport}, o.Mode):
			return usagef("--mode is bootstrap or import, not %q", o.Mode)
		case !slices.Contains([]v1alpha1.ClusterRole{"", v1alpha1.RoleManagement, v1alpha1.RoleTenant}, o.Role):
			return usagef("--role is management or tenant, not %q", o.Role)
		case *dir == "" && (*check || o.Machines):
			return usagef("--check and --machines need --out DIR")
		}
		o.Load, o.Now = *project, a.Now()
		compiled, err := bootstrap.Compile(o)
		if err != nil {
			return err
		}
		if *dir == "" {
			return a.printBootstrap(compiled)
		}
		return a.writeBootstrap(compiled, *dir, *check)
	}
	return cmd
}

func (a *app) printBootstrap(compiled *bootstrap.Output) error {
	stream, err := compiled.Stream()
	if a.printWarnings(compiled.Warnings); err != nil {
		return err
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			Manifests string `json:"manifests"`
		}{string(stream)})
	}
	_, err = a.Out.Write(stream)
	return err
}

func (a *app) writeBootstrap(compiled *bootstrap.Output, dir string, check bool) error {
	changes, err := compiled.Plan(dir)
	if a.printWarnings(compiled.Warnings); err != nil {
		return err
	}
	verbs := map[bootstrap.Action]string{bootstrap.Write: "Would write", bootstrap.Remove: "Would remove"}
	if !check {
		if err := changes.Apply(); err != nil {
			return err
		}
		verbs = map[bootstrap.Action]string{bootstrap.Write: "Wrote", bootstrap.Remove: "Removed"}
	}

	switch {
	case a.wantsJSON():
		err = a.printJSON(struct {
			Changed   bool     `json:"changed"`
			Files     []string `json:"files"`
			Removed   []string `json:"removed"`
			Unchanged []string `json:"unchanged"`
		}{changes.Any(), changes.Files(bootstrap.Write), changes.Files(bootstrap.Remove), changes.Files(bootstrap.Keep)})
	case !changes.Any():
		_, err = fmt.Fprintf(a.Out, "%s is up to date.\n", dir)
	default:
		for _, c := range changes {
			if c.Action != bootstrap.Keep {
				fmt.Fprintln(a.Out, verbs[c.Action], c.File)
			}
		}
	}
	if err == nil && check && changes.Any() {
		return exitError{code: exitChanges}
	}
	return err
}
