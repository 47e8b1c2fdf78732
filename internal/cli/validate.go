package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
)

func (a *app) validateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "validate",
		Short: "Check the cluster file, its patches and its secrets",
		Long: `Validate builds every node's config and checks it with Talos's own validator. It
reports all problems at once, contacts no machine and writes nothing. Warnings do
not change the exit code.`,
		Example: "  lemnos validate -f prod/cluster.yaml --no-secrets",
		Args:    noArgs,
	}
	project := addOfflineFlags(cmd)
	cmd.RunE = func(*cobra.Command, []string) error { return a.runValidate(project) }
	return cmd
}

type validateResult struct {
	verdict
	Cluster       string   `json:"cluster"`
	ControlPlanes int      `json:"controlPlanes"`
	Workers       int      `json:"workers"`
	CountedPools  []string `json:"countedPools,omitempty"`
	CAFingerprint string   `json:"caFingerprint,omitempty"`
}

func (a *app) runValidate(o *load.Options) error {
	p, err := a.loadProject(o)
	if err != nil {
		return err
	}
	c := p.Cluster
	r := validateResult{
		verdict:       verdict{Valid: true, Diagnostics: append(diag.List{}, p.Warnings...)},
		Cluster:       c.Name,
		ControlPlanes: len(c.ControlPlanes()),
		Workers:       len(c.Nodes) - len(c.ControlPlanes()),
		CountedPools:  c.CountedPools,
	}
	if p.Secrets != nil {
		r.CAFingerprint = p.Secrets.Fingerprint()
	}
	if a.wantsJSON() {
		return a.printJSON(r)
	}

	var b strings.Builder
	if len(c.Nodes) == 0 {
		fmt.Fprintf(&b, "Cluster %s is valid.\n", r.Cluster)
	} else {
		fmt.Fprintf(&b, "Cluster %s is valid: %s and %s.\n", r.Cluster, countOf(r.ControlPlanes, "control plane"), countOf(r.Workers, "worker"))
	}
	if len(r.CountedPools) > 0 {
		fmt.Fprintf(&b, "Counted pools are left alone: %s.\n", strings.Join(r.CountedPools, ", "))
	}
	switch {
	case p.Secrets == nil:
		b.WriteString("The secrets were not checked.\n")
	case c.CAFingerprint == "":
		fmt.Fprintf(&b, "To have another cluster's secrets refused, add this to spec:\n  caFingerprint: %s\n", r.CAFingerprint)
	}
	_, err = fmt.Fprint(a.Out, b.String())
	return err
}
