package signer_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/signer/dir"
	"lemnos.dev/lemnos/internal/testtool"
)

func TestTheManualsFilesServeAWorker(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/signer.md")
	check(t, err)
	_, script, _ := strings.Cut(string(page), "```sh\n")
	script, _, _ = strings.Cut(script, "```")
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script+`printf %s "$TOKEN" > token`)
	shell.Dir, shell.Stderr = t.TempDir(), t.Output()
	shell.Env = append(os.Environ(), "PATH="+filepath.Dir(testtool.Path(t, "talosctl"))+":"+os.Getenv("PATH"))
	check(t, shell.Run())

	path := filepath.Join(shell.Dir, "signer")
	ca, err := os.ReadFile(filepath.Join(path, dir.CACert))
	check(t, err)
	token, err := os.ReadFile(filepath.Join(shell.Dir, "token"))
	check(t, err)
	p := start(t, path, "--san=127.0.0.1,api.example.com")
	check(t, newWorker(t, ca, string(token), machine("worker-1", "192.0.2.21")).signedBy(p.Workers))
}

func TestBadFlagsAreNamed(t *testing.T) {
	t.Parallel()
	watchSources(t)
	for flag, want := range map[string]string{
		"--dir=":                     "--dir is required",
		"--san=api:6443":             "--san is a host name or an IP address",
		"--listen=127.0.0.1":         "--listen: ",
		"--metrics-listen=127.0.0.1": "--metrics-listen: ",
	} {
		out, err := exec.CommandContext(t.Context(), lemnosd, "signer", "--dir="+t.TempDir(), "--listen=127.0.0.1:0", "--metrics-listen=127.0.0.1:0", flag).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: got %v and %s, want %q", flag, err, out, want)
		}
	}
}
