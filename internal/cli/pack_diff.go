package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/manifest"
	"lemnos.dev/lemnos/internal/fleet"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

type packDiff struct {
	// From is empty for a pack that has never become healthy.
	From    string       `json:"from"`
	To      string       `json:"to"`
	Objects []objectDiff `json:"objects"`
}

type objectDiff struct {
	Object string `json:"object"`
	// Change is added, changed or pruned.
	Change string                 `json:"change"`
	Fields []machineconfig.Change `json:"fields,omitempty"`
}

func (a *app) packDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff CLUSTER PACK",
		Short: "Show what another version of a pack would change on a cluster",
		Long: `Diff compares the artifact that is installed with the one that is asked for, or with --to.
It pulls both with your own login to the registry, and exits with 2 if they differ. What
somebody has changed in the cluster is in the pack's DriftSignal.`,
		Example: "  lemnos pack diff prod cilium --to cilium-1.19.6",
		Args:    takes(2, 2),
	}
	to := cmd.Flags().String("to", "", "compare with the `CLUSTERPACK` (default: the one that is asked for)")
	return withFleet(cmd, func(client *fleet.Client, args []string) error {
		diff, err := diffPack(cmd.Context(), client, args[0], args[1], *to)
		if err == nil {
			err = a.printResult(diff, diff.text())
		}
		if err == nil && len(diff.Objects) > 0 {
			return exitError{code: exitChanges}
		}
		return err
	})
}

func diffPack(ctx context.Context, client *fleet.Client, cluster, name, to string) (*packDiff, error) {
	installed, err := client.Installed(ctx, cluster, name)
	if err != nil {
		return nil, err
	}
	target, err := client.ClusterPack(ctx, cmp.Or(to, installed[0].Spec.Pack))
	if err != nil {
		return nil, err
	} else if target.Spec.Name != name {
		return nil, fmt.Errorf("the ClusterPack %s is a version of %s, and not of %s", target.Name, target.Spec.Name, name)
	}
	after, err := artifact.Pull(ctx, target.Spec.Repository, target.Spec.Digest, artifact.UserAuth())
	if err != nil {
		return nil, err
	}
	var before artifact.Pack
	if revisions := installed[0].Status.Revisions; len(revisions) > 0 {
		repository := target.Spec.Repository
		// Its ClusterPack may be gone.
		if source, err := client.ClusterPack(ctx, revisions[0].Pack); err == nil {
			repository = source.Spec.Repository
		}
		if before, err = artifact.Pull(ctx, repository, revisions[0].Digest, artifact.UserAuth()); err != nil {
			return nil, err
		}
	}
	return &packDiff{From: before.Version, To: after.Version, Objects: diffObjects(before, after)}, nil
}

func diffObjects(before, after artifact.Pack) []objectDiff {
	index := func(p artifact.Pack) map[string]*unstructured.Unstructured {
		byName := map[string]*unstructured.Unstructured{}
		for _, object := range p.Objects {
			byName[artifact.Describe(object)+"\x00"+object.GroupVersionKind().Group] = object
		}
		return byName
	}
	old, next, all, diffs := index(before), index(after), index(before), []objectDiff{}
	maps.Copy(all, next)
	if before.Namespace != after.Namespace && len(old) > 0 {
		diffs = append(diffs, objectDiff{"The default namespace", "changed", []machineconfig.Change{{Op: machineconfig.Replace, Path: "namespace", Old: before.Namespace, New: after.Namespace}}})
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		switch name := artifact.Describe(all[key]); {
		case old[key] == nil:
			diffs = append(diffs, objectDiff{Object: name, Change: "added"})
		case next[key] == nil:
			diffs = append(diffs, objectDiff{Object: name, Change: "pruned"})
		default:
			if fields := manifest.Between(old[key], next[key]); len(fields) > 0 {
				diffs = append(diffs, objectDiff{name, "changed", fields})
			}
		}
	}
	return diffs
}

func (d *packDiff) text() string {
	lines := []string{fmt.Sprintf("From %s to %s, %s.", cmp.Or(d.From, "nothing"), d.To, countOf(len(d.Objects), "change"))}
	for _, object := range d.Objects {
		lines = append(lines, fmt.Sprintf("%s is %s", object.Object, object.Change))
		for _, field := range object.Fields {
			lines = append(lines, "  "+field.Line())
		}
	}
	// Others wrote the pack, and it must not steer the terminal.
	for i, line := range lines {
		lines[i] = strings.Join(strings.FieldsFunc(line, unicode.IsControl), " ")
	}
	return strings.Join(lines, "\n") + "\n"
}
