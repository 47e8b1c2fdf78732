package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/plan"
)

func (a *app) diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff --base OLD",
		Short: "Show what an edit changes on each node, and what that costs",
		Long: `Diff compares the cluster file with an earlier one, node by node, as if the cluster
matched the earlier one now. OLD is a cluster file, or a directory that has one,
beside the patches and the further -f files of its time. It contacts no machine and
reads no secrets file.
Encrypted values and patches are opened if a key is at hand, and never shown.

The exit code is 0 if no node changes, 2 if some do, and 3 if a plan would be
blocked until something is allowed or undone.`,
		Example: `  git worktree add ../base origin/main
  lemnos diff --base ../base/prod -f prod/cluster.yaml --no-secrets`,
		Args: noArgs,
	}
	project := addOfflineFlags(cmd)
	base := cmd.Flags().StringArray("base", nil, "compare with the cluster in `OLD`; can be repeated, as -f can")
	cmd.RunE = func(*cobra.Command, []string) error {
		if len(*base) == 0 {
			return usagef("diff needs --base OLD")
		}
		return a.runDiff(*project, *base)
	}
	return cmd
}

func (a *app) runDiff(o load.Options, base []string) error {
	o.NoBundle = o.SecretsFile == ""
	next, err := a.loadProject(&o)
	if err != nil {
		return err
	}
	for i, path := range base {
		if info, err := os.Stat(path); err != nil {
			return fmt.Errorf("read --base: %w", err)
		} else if info.IsDir() {
			if base[i] = filepath.Join(path, filepath.Base(next.File)); len(base) == 1 {
				base = append(base, counterparts(o.Files, next, path)...)
			}
		}
	}
	old, err := load.Load(load.Options{Files: base, NoSecrets: o.NoSecrets, NoBundle: true})
	if err != nil {
		return err
	}
	c, err := engine.Compare(old.Cluster, next.Cluster)
	if err != nil {
		return err
	}

	if a.wantsJSON() {
		err = a.printJSON(c)
	} else {
		_, err = fmt.Fprint(a.Out, comparisonText(c))
	}
	switch {
	case err != nil:
		return err
	case len(c.Blockers) > 0:
		return exitError{code: exitBlocked}
	case len(c.Nodes) > 0:
		return exitError{code: exitChanges}
	}
	return nil
}

// counterparts returns the files that lie to dir as a project's further files lie to
// its own. One that is not there is new.
func counterparts(files []string, project *load.Project, dir string) (found []string) {
	for _, file := range files {
		absolute, _ := filepath.Abs(file) // The project has been loaded from it.
		relative, err := filepath.Rel(project.Dir, absolute)
		if err != nil || file == project.File {
			continue
		}
		if _, err := os.Stat(filepath.Join(dir, relative)); err == nil {
			found = append(found, filepath.Join(dir, relative))
		}
	}
	return found
}

func comparisonText(c *plan.Comparison) string {
	if len(c.Nodes)+len(c.Blockers) == 0 {
		return "No changes. Every node's config and image stay as they are.\n"
	}
	var b strings.Builder
	costs := map[plan.Cost]int{}
	for rest := slices.Clone(c.Nodes); len(rest) > 0; {
		// Nodes that change alike are shown once.
		first := rest[0]
		var names []string
		rest = slices.DeleteFunc(rest, func(n plan.NodeChange) bool {
			alike := n.Cost == first.Cost && slices.Equal(n.Reasons, first.Reasons) && slices.Equal(n.Diff, first.Diff)
			if alike {
				names = append(names, n.Node)
			}
			return alike
		})
		costs[first.Cost] += len(names)
		fmt.Fprintf(&b, "  %s (cost: %s)\n      %s\n", strings.Join(names, ", "), first.Cost, strings.Join(first.Reasons, " "))
		writeDiff(&b, first.Diff)
		b.WriteString("\n")
	}
	writeBlockers(&b, c.Blockers, plan.Request{})
	fmt.Fprintf(&b, "Total: %d of %s change (%s, %s, %d with data loss), %s.\n", len(c.Nodes), countOf(len(c.Nodes)+c.Unchanged, "node"),
		countOf(costs[plan.CostRestart], "restart"), countOf(costs[plan.CostReboot], "reboot"), costs[plan.CostDataLoss], countOf(len(c.Blockers), "blocker"))
	return b.String()
}
