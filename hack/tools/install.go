package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// installer keeps each pin in dir/pkg/<name>-<version>, and links its programs
// into dir/bin. The links are made last, so they record what is installed.
type installer struct {
	dir      string
	os, arch string
	// micromamba is its path, or empty to download releases with client.
	micromamba string
	client     *http.Client
	log        io.Writer
}

func (in *installer) install(ctx context.Context, names []string) error {
	if err := os.MkdirAll(filepath.Join(in.dir, "bin"), 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(in.dir, "lock"))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("lock %s: %w", in.dir, err)
	}
	defer lock.Close()

	for _, name := range names {
		p, ok := pins[name]
		if !ok {
			return fmt.Errorf("unknown tool %q: use one of %s", name, strings.Join(slices.Sorted(maps.Keys(pins)), ", "))
		}
		if err := in.ensure(ctx, strings.TrimSuffix(name, p.suffix), p); err != nil {
			return fmt.Errorf("install %s %s: %w", name, p.version, err)
		}
	}
	return nil
}

func (in *installer) ensure(ctx context.Context, name string, p pin) error {
	home := filepath.Join("pkg", name+"-"+p.version)
	link := func(program string) string { return filepath.Join(in.dir, "bin", program+p.suffix) }
	target := func(program string) string { return filepath.Join("..", home, "bin", program) }

	if !slices.ContainsFunc(p.programs, func(program string) bool { return !leadsTo(link(program), target(program)) }) {
		return nil
	}

	prefix, err := filepath.Abs(filepath.Join(in.dir, home))
	if err != nil {
		return err
	}
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	if in.micromamba != "" {
		fmt.Fprintf(in.log, "Installing %s %s from conda-forge\n", name, p.version)
		err = in.fromConda(ctx, prefix, name+"="+p.version)
	} else {
		fmt.Fprintf(in.log, "Downloading %s %s\n", name, p.version)
		err = in.fromReleases(ctx, prefix, p)
	}
	if err != nil {
		return err
	}

	for _, program := range p.programs {
		if _, err := os.Stat(filepath.Join(prefix, "bin", program)); err != nil {
			return err
		}
		if err := renameio.Symlink(target(program), link(program)); err != nil {
			return err
		}
	}
	return nil
}

// leadsTo reports whether link points at target, and target exists.
func leadsTo(link, target string) bool {
	got, _ := os.Readlink(link)
	_, err := os.Stat(link)
	return got == target && err == nil
}

func (in *installer) fromConda(ctx context.Context, prefix, spec string) error {
	cmd := exec.CommandContext(ctx, in.micromamba, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "-c", "conda-forge", spec)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, output)
	}
	return nil
}
