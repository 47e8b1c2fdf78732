package e2e

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"filippo.io/age"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
	"lemnos.dev/lemnos/internal/testtool"
)

// readmeCommands returns the lines of its scripts, without their comments.
func readmeCommands(t *testing.T) (lines []string) {
	page, err := os.ReadFile("../../README.md")
	check(t, err)
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)\n```").FindAllStringSubmatch(string(page), -1) {
		for line := range strings.SplitSeq(strings.ReplaceAll(block[1], "\\\n", ""), "\n") {
			line, _, _ = strings.Cut(line, " #")
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

// A shell runs them in order, with the sandbox's addresses, a directory as the store, and a yes to each question.
func TestTheCommandsOfTheReadme(t *testing.T) {
	t.Parallel()
	p := &project{dir: t.TempDir(), sandbox: sandboxtest.Start(t, sandboxtest.Options{Hosts: 5, Light: true, Management: true, Lemnosd: daemon})}
	m := install(t, p.sandbox.Kubeconfig)
	identity, err := age.GenerateX25519Identity()
	check(t, err)
	p.environment = []string{
		"PATH=" + filepath.Dir(binary) + ":" + filepath.Dir(testtool.Path(t, "kubectl")), "KUBECONFIG=" + m.kubeconfig, "SOPS_AGE_KEY=" + identity.String(),
	}
	own := strings.NewReplacer(
		"192.0.2.10", p.sandbox.VIP, "192.0.2.11", p.host(0), "192.0.2.12", p.host(1), "192.0.2.13", p.host(2), "192.0.2.21", p.host(3), "192.0.2.22", p.host(4),
		"age1…", identity.Recipient().String(), "s3://backups/prod", t.TempDir(), "~/.talos/config", "talosconfig",
		"lemnos apply", "lemnos apply --yes", "lemnos restore", "lemnos restore --yes", "lemnos rotate", "lemnos rotate --yes",
	)
	for _, line := range readmeCommands(t) {
		code := 0
		switch line = own.Replace(line); {
		case regexp.MustCompile(`\b192\.0\.2\.|s3://`).MatchString(line):
			t.Fatalf("this would leave the sandbox: %s", line)
		// The scripts of cmd/lemnos have talhelper projects to import.
		case strings.HasPrefix(line, "make "), strings.HasPrefix(line, "lemnos import talhelper"):
			continue
		case strings.HasPrefix(line, "cd "):
			p.dir = filepath.Join(p.dir, line[len("cd "):])
			continue
		case line == "lemnos plan":
			code = 2
		case strings.HasPrefix(line, "lemnos import live"):
			p.kubectl(t, "create", "configmap", "precious", "--from-literal", "kept=through-it-all")
			p.write(t, "talosconfig", p.start(t, binary, "talosconfig").wait(t, 0))
		case strings.HasPrefix(line, "lemnos restore"):
			for i := range 3 {
				p.sandbox.Fault(t, p.host(i), "lose-disk")
			}
			p.awaitMaintenance(t, 0, 1, 2)
		}
		p.start(t, "/bin/sh", "-c", line).wait(t, code)
	}

	m.until(t, "the operator to keep the cluster", func(ctx context.Context) bool {
		var tc v1alpha1.TalosCluster
		return m.Get(ctx, client.ObjectKey{Namespace: system, Name: "prod"}, &tc) == nil && holds(&tc, v1alpha1.ConditionReady) && tc.Status.ReadyMachines == 5
	})
	contains(t, p.kubectl(t, "get", "configmap", "precious", "-o", "yaml"), "through-it-all")
	p.expectFairPlay(t)
}
