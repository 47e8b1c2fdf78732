// Package export writes machine configs for other tools. It contacts no machine.
package export

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/compiler/load"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
)

// ConfigFile is a machine config that was written.
type ConfigFile struct {
	Node      string       `json:"node"`
	Role      cluster.Role `json:"role"`
	File      string       `json:"file"`
	Installer string       `json:"installer"`
}

// Configs writes dir/<node>.yaml for each node, atomically and readable only by
// its owner. It leaves other files alone, and writes nothing if a config would
// replace one of the project's own files.
func Configs(ctx context.Context, p *load.Project, dir string) ([]ConfigFile, error) {
	out := make([]ConfigFile, len(p.Cluster.Nodes))
	for i, n := range p.Cluster.Nodes {
		out[i] = ConfigFile{Node: n.Name, Role: n.Role, File: filepath.Join(dir, n.Name+".yaml")}
	}
	if err := checkNotInputs(out, p.Inputs); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, files.PrivateDir); err != nil {
		return nil, err
	}

	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	written := 0
	for i := range p.Cluster.Nodes {
		if stopped.Err() != nil {
			break
		}
		written++
		group.Go(func() error {
			config, err := p.Renderer.Node(out[i].Node, render.Declared(p.Cluster, p.Cluster.Nodes[i]))
			if err != nil {
				return err
			}
			out[i].Installer = config.Installer
			return files.ReplaceDerived(out[i].File, config.Bytes)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if written < len(out) {
		return nil, fmt.Errorf("stopped after %d of %d configs: %w", written, len(out), context.Cause(ctx))
	}
	return out, nil
}

// checkNotInputs protects, above all, patches that are named after their node.
func checkNotInputs(outputs []ConfigFile, inputs []string) error {
	// A file's size narrows the search, which would otherwise compare every pair.
	read := map[int64][]os.FileInfo{}
	for _, path := range inputs {
		if info, err := os.Stat(path); err == nil {
			read[info.Size()] = append(read[info.Size()], info)
		}
	}
	for _, out := range outputs {
		existing, err := os.Stat(out.File)
		if err == nil && slices.ContainsFunc(read[existing.Size()], func(input os.FileInfo) bool { return os.SameFile(existing, input) }) {
			return fmt.Errorf("the config of %s would replace %s, which the cluster is built from: choose another directory", out.Node, out.File)
		}
	}
	return nil
}
