package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"lemnos.dev/lemnos/internal/compiler/sops"
)

// exit-code N PROGRAM ARGS... runs a program that must fail with one exit code.
func exitCode(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if failure, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(failure.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit code %s", err, args[0])
	}
}

// sops-encrypt RECIPIENT FROM TO encrypts a YAML file.
func sopsEncrypt() {
	var policy sops.Policy
	plain, readErr := os.ReadFile(os.Args[2])
	keyErr := policy.AddAge(os.Args[1])
	sealed, err := policy.Encrypt(plain, time.Now())
	if err := errors.Join(readErr, keyErr, err, os.WriteFile(os.Args[3], sealed, 0o600)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
