package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/keyfile"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/secrets"
)

func (a *app) rotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate talos-ca|kubernetes-ca|service-account|tokens",
		Short: "Replace one of the cluster's keys",
		Long: `Rotate makes a new key, saves it beside the secrets, and takes every node through
the change. Afterwards the old key opens nothing, and the secrets file is current.

  talos-ca         in three stages, with no disruption
  kubernetes-ca    in three stages; kubelets, the control plane and pods restart
  service-account  a cutover: every pod's token is void, and those pods restart
  tokens           a drained reboot of every node

Running it again picks up an interrupted rotation.`,
		Example: "  lemnos rotate talos-ca",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return usagef("%q takes the one thing to rotate", cmd.CommandPath())
			}
			return nil
		},
	}
	for _, key := range secrets.Keys() {
		cmd.ValidArgs = append(cmd.ValidArgs, string(key))
	}
	o, keys := addApplyFlags(cmd), keyfile.Options{Now: a.Now}
	cmd.Flags().StringSliceVar(&keys.AgeRecipients, "age", nil, "also encrypt the secrets for the age `RECIPIENT`; can be repeated")
	cmd.Flags().BoolVar(&keys.NoEncrypt, "no-encrypt", false, "let secrets that are in plain text stay so")
	cmd.MarkFlagsMutuallyExclusive("age", "no-encrypt")
	o.addTakeOverFlag(cmd)
	needsSecrets(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := secrets.ParseKey(args[0])
		if err != nil {
			return err
		}
		o.plan.Request = plan.Request{Action: plan.Rotate, Key: key}
		return a.runRotate(cmd.Context(), o, keys)
	}
	return cmd
}

func (a *app) runRotate(ctx context.Context, o *applyOptions, keys keyfile.Options) error {
	t, err := a.loadTarget(o.liveOptions)
	if err != nil {
		return err
	}
	files, err := keyfile.Open(t.project, keys)
	if err != nil {
		return err
	}
	if t.config.Keys = files; files.Plain() {
		fmt.Fprintf(a.Err, "warning: %s holds the keys in plain text while the rotation lasts; keep it out of version control\n", load.RotationFile(t.project.SecretsFile))
	}
	key := o.plan.Request.Key
	if t.config.Rotation == nil {
		// These stay in memory until the plan is approved.
		fresh, err := t.project.Secrets.Rotate(key, a.Now())
		if err != nil {
			return err
		}
		t.config.Rotation = &plan.Rotation{Rotation: fresh}
	}

	o.epilogue = func(_ run.Result, complete bool) string {
		if !complete {
			return ""
		}
		text := fmt.Sprintf("The %s is rotated. Commit %s, and take a new backup.\n", key, filepath.Base(t.project.SecretsFile))
		switch key {
		case secrets.TalosCA:
			text += "If the cluster file has a caFingerprint, that has changed, so commit it too.\nEvery talosconfig is void. For a new one, run:\n  lemnos talosconfig\n"
		case secrets.KubernetesCA:
			text += "Every kubeconfig is void. For a new one, run:\n  lemnos kubeconfig\n"
		case secrets.Tokens:
			text = fmt.Sprintf("The tokens are rotated. Commit %s, and take a new backup.\n", filepath.Base(t.project.SecretsFile))
		case secrets.ServiceAccount:
		}
		return text
	}
	ctx, cancel := o.withTimeout(ctx)
	defer cancel()
	return a.carryOut(ctx, o, t)
}
