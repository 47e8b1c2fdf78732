package main

import (
	"os"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"lemnos.dev/lemnos/internal/pack/registrytest"
)

// registry FILE starts a registry on loopback, sets $REGISTRY to its host, and
// writes a Docker config with its login.
func registry(t *testing.T) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		r := registrytest.Start(t, registrytest.WithBasicAuth("ops", "hunter2"))
		ts.Setenv("REGISTRY", r.Host())
		ts.Check(os.WriteFile(ts.MkAbs(args[0]), r.DockerConfig(), 0o600))
	}
}
