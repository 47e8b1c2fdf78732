// Command image builds the OCI image of lemnosd, and pushes it, without Docker.
//
// The image has no base. Its CA roots come from a Go module and its time zones
// from the toolchain, so the same source, tag and toolchain give the same digest.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	flags := flag.NewFlagSet("image", flag.ExitOnError)
	dir := flags.String("out", "dist/image", "write the OCI layout to `DIR`")
	archs := flags.String("arch", "amd64", "build for these Linux `ARCHITECTURES`, separated by commas")
	tag := flags.String("tag", "latest", "the image's `TAG`, which lemnosd reports as its version")
	registry := flags.String("push", "", "also push it to `REGISTRY`/lemnosd")
	trimPath := flags.Bool("trimpath", true, "leave source paths out of the program, which makes the digest reproducible and the first build slow")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.NArg() > 0 {
		return errors.New("image takes only flags")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	index, err := build(ctx, strings.Split(*archs, ","), *tag, *trimPath)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if err := writeLayout(*dir, *tag, index); err != nil {
		return fmt.Errorf("write %s: %w", *dir, err)
	}
	name := *dir + ":" + *tag
	if *registry != "" {
		name = strings.TrimSuffix(*registry, "/") + "/lemnosd:" + *tag
		if err := push(ctx, name, index); err != nil {
			return fmt.Errorf("push %s: %w", name, err)
		}
	}
	_, err = fmt.Fprintf(out, "%s@%s\n", name, digest)
	return err
}
