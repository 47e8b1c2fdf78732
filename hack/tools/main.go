// Command tools installs the programs that tests, linting and the demo need, at
// pinned versions, into .tools/bin.
//
// It takes them from conda-forge if micromamba is on PATH, and otherwise from
// their makers' releases, checked against the makers' checksums. A program
// appears in .tools/bin whole or not at all, and a second run does nothing.
package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"time"
)

func main() {
	dir := flag.String("dir", ".tools", "install under `DIR`")
	flag.Parse()
	if err := run(*dir, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(dir string, names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	in := &installer{
		dir:    dir,
		os:     runtime.GOOS,
		arch:   runtime.GOARCH,
		client: &http.Client{Timeout: 15 * time.Minute},
		log:    os.Stderr,
	}
	if path, err := exec.LookPath("micromamba"); err == nil {
		in.micromamba = path
	}
	return in.install(ctx, names)
}
