package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	packs "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/compiler/packbuild"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// packBuildOptions are the flags of compile packbuild.
type packBuildOptions struct {
	file, dir string
	push      bool
	timeout   time.Duration
}

type packBuildResult struct {
	ClusterPack *packs.ClusterPack `json:"clusterPack"`
	Objects     int                `json:"objects"`
	Hooks       []packbuild.Hook   `json:"hooks"`
	Files       []string           `json:"files"`
	Pushed      bool               `json:"pushed"`
}

func (a *app) compilePackBuildCommand() *cobra.Command {
	var o packBuildOptions
	cmd := &cobra.Command{
		Use:   "packbuild",
		Short: "Render a chart, an overlay or manifests into a pack",
		Long: `Packbuild renders the source that a PackBuild file names into an OCI artifact, and
prints a ClusterPack that pins its digest. The same input gives the same digest.

It refuses Helm hooks and Secrets unless the file says what to do with them, and any
output that differs between two renders. Nothing is pushed without --push, which logs
in as Docker or Podman would.`,
		Example: `  lemnos compile packbuild --out packs/cilium
  lemnos compile packbuild -f cilium/packbuild.yaml --push | kubectl apply -f -`,
		Args: noArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.buildPack(cmd.Context(), o) },
	}
	f := cmd.Flags()
	f.StringVarP(&o.file, "file", "f", packbuild.DefaultFile, "read the PackBuild from `FILE`")
	f.StringVar(&o.dir, "out", "", "write the ClusterPack, the artifact and its objects to `DIR`, instead of standard output")
	f.BoolVar(&o.push, "push", false, "push the artifact to the file's repository, tagged with its version")
	f.DurationVar(&o.timeout, "timeout", 5*time.Minute, "give up after `DURATION`")
	must(cmd.MarkFlagDirname("out"))
	return cmd
}

func (a *app) buildPack(ctx context.Context, o packBuildOptions) error {
	if o.timeout <= 0 {
		return usagef("--timeout must be more than 0")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, o.timeout, fmt.Errorf("gave up after the --timeout of %s", o.timeout))
	defer cancel()

	built, err := packbuild.Build(ctx, o.file)
	if err != nil {
		return err
	}
	a.describePack(built)

	spec := built.ClusterPack.Spec
	if o.push {
		if err := built.Push(ctx, artifact.UserAuth()); err != nil {
			return err
		}
		fmt.Fprintf(a.Err, "Pushed %s:%s.\n", spec.Repository, spec.Version)
	} else {
		fmt.Fprintf(a.Err, "It was not pushed. To put it in %s, add --push.\n", spec.Repository)
	}

	result := packBuildResult{
		ClusterPack: built.ClusterPack, Objects: built.Objects, Hooks: append([]packbuild.Hook{}, built.Hooks...), Files: []string{}, Pushed: o.push,
	}
	if o.dir == "" {
		text, err := built.Manifest()
		if err != nil {
			return err
		}
		return a.printResult(result, string(text))
	}
	if result.Files, err = built.Write(o.dir); err != nil {
		return err
	}
	return a.printResult(result, "Wrote "+strings.Join(result.Files, "\nWrote ")+"\n")
}

func (a *app) describePack(built *packbuild.Result) {
	a.printWarnings(built.Warnings)
	for _, hook := range built.Hooks {
		format := "Dropped the Helm hook %s (%s).\n"
		if hook.Kept {
			format = "Kept the Helm hook %s (%s) as a plain object.\n"
		}
		fmt.Fprintf(a.Err, format, hook.Object, strings.Join(hook.Events, ", "))
	}
	spec := built.ClusterPack.Spec
	fmt.Fprintf(a.Err, "Built %s %s with %s: %s\n", spec.Name, spec.Version, countOf(built.Objects, "object"), spec.Digest)
}
