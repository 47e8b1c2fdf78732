// Command dist writes a release: an archive for each platform, the image, the chart,
// the bundles, the Cluster API provider, and their checksums. It runs in the project's root.
//
// The same source, flags and toolchain give the same bytes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/version"
)

var knownPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	var r release
	flags := flag.NewFlagSet("dist", flag.ExitOnError)
	out := flags.String("out", "dist", "the directory to write into")
	platforms := flags.String("platforms", strings.Join(knownPlatforms, ","), "what to build for, separated by commas")
	flags.StringVar(&r.image, "image", "", "the repository of lemnosd")
	flags.StringVar(&r.tag, "tag", "", "the release, as v1.2.3")
	flags.BoolVar(&r.trimPath, "trimpath", true, "leave source paths out of the programs, which makes them reproducible and the first build slow")
	err := flags.Parse(args)
	r.platforms = slices.Compact(slices.Sorted(slices.Values(strings.Fields(strings.ReplaceAll(*platforms, ",", " ")))))
	if err := errors.Join(err, r.check()); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	if r.scratch, err = os.MkdirTemp("", "lemnos-dist"); err != nil {
		return err
	}
	defer os.RemoveAll(r.scratch)
	return r.write(ctx, *out)
}

func (r *release) check() (err error) {
	if v, parseErr := version.Parse(r.tag); parseErr != nil || v.String() != r.tag {
		err = fmt.Errorf("the tag is of the form v1.2.3, which Helm and clusterctl need, not %q", r.tag)
	}
	if r.image == "" || len(r.platforms) == 0 {
		err = errors.Join(err, errors.New("dist takes an image and at least one platform"))
	}
	for _, platform := range r.platforms {
		if !slices.Contains(knownPlatforms, platform) {
			err = errors.Join(err, fmt.Errorf("the platform %q is none of %s", platform, strings.Join(knownPlatforms, ", ")))
		}
	}
	return err
}
