// Package gobuild compiles the programs of a release, so that an archive and the image hold the same bytes.
package gobuild

import (
	"context"
	"fmt"
	"os"
	"os/exec"

	"lemnos.dev/lemnos/internal/buildinfo"
)

// Options are all that a program depends on, beside the source and the toolchain.
type Options struct {
	OS, Arch, Version string
	// TrimPath leaves the source's directory out. The build cache keeps such packages apart from all others.
	TrimPath bool
}

// Build writes static programs into dir, each under its name in cmd.
func (o Options) Build(ctx context.Context, dir string, programs ...string) error {
	args := []string{"build", fmt.Sprintf("-trimpath=%t", o.TrimPath), "-buildvcs=false", "-ldflags=-s -w " + buildinfo.LinkerFlag(o.Version), "-o", dir + "/"}
	for _, program := range programs {
		args = append(args, "lemnos.dev/lemnos/cmd/"+program)
	}
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+o.OS, "GOARCH="+o.Arch, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
