package cli

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/diag"
)

func (a *app) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NODE [PATH]",
		Short: "Say which file and line set each field of a node's config",
		Long: `Explain lists the fields of a node's machine config, each with its value and what
set it last: a line of the cluster file, a patch or a hardening profile, the
secrets, or Talos's default. It contacts no machine, and shows no secret.

PATH keeps only the fields at or below it. It is a path in the v1alpha1 document,
or another document's kind, with an optional /name and .path after it.`,
		Example: `  lemnos explain prod-cp-0 machine.kubelet
  lemnos explain prod-cp-0 LinkConfig/eth0 --no-secrets`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return usagef("explain takes a node's name and an optional path, but got %d arguments", len(args))
			}
			return nil
		},
	}
	project := addOfflineFlags(cmd)
	cmd.ValidArgsFunction = (&liveOptions{project: project}).completeNodes
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return a.runExplain(project, args[0], strings.Join(args[1:], ""))
	}
	return cmd
}

func (a *app) runExplain(o *load.Options, node, path string) error {
	p, err := a.loadProject(o)
	if err != nil {
		return err
	}
	all, err := p.Explain(node)
	if err != nil {
		return err
	}
	fields := slices.DeleteFunc(slices.Clone(all), func(e load.Explanation) bool { return !within(e.Path, path) })
	if len(fields) == 0 {
		return noSuchField(node, path, all)
	}
	if a.wantsJSON() {
		return a.printJSON(struct {
			Node   string             `json:"node"`
			Fields []load.Explanation `json:"fields"`
		}{node, fields})
	}

	table := tabwriter.NewWriter(a.Out, 0, 0, 2, ' ', 0)
	for _, e := range fields {
		origin := fmt.Sprintf("%s:%d", e.File, e.Line)
		if e.File == "" {
			origin = "(" + string(e.Source) + ")"
		} else if e.Profile != "" {
			origin += " (hardening " + e.Profile + ")"
		}
		fmt.Fprintf(table, "%s\t%s: %s\n", origin, e.Path, e.Value)
	}
	return table.Flush()
}

// plainPath spells a path so that neither quotes nor the kind of separator count.
var plainPath = strings.NewReplacer(`"`, "", ": ", ".", ":", ".", "/", ".", "[", ".", "]", "")

func within(field, path string) bool {
	path = strings.Trim(plainPath.Replace(path), ".")
	return path == "" || strings.HasPrefix(plainPath.Replace(field)+".", path+".")
}

func noSuchField(node, path string, all []load.Explanation) error {
	var paths []string
	for _, e := range all {
		keys := strings.Split(plainPath.Replace(e.Path), ".")
		paths = append(paths, strings.Join(keys[:min(len(keys), strings.Count(path, ".")+1)], "."))
	}
	if near, ok := diag.Closest(path, paths); ok && diag.Distance(path, near) <= 2 {
		return fmt.Errorf("the config of %s has no %s; did you mean %s?", node, path, near)
	}
	return fmt.Errorf("the config of %s has no %s", node, path)
}
