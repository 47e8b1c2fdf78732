// Command lemnos manages Talos Linux Kubernetes clusters from one file.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"

	"lemnos.dev/lemnos/internal/cli"
)

func main() {
	// The first signal asks the command to stop at a safe point. Signals then
	// get their default effect back, so a second one kills the process.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)

	// client-go logs what it also returns as errors.
	klog.SetLogger(logr.Discard())

	os.Exit(cli.Main(ctx, os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Program: os.Args[0]}))
}
