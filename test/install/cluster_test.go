package install_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestBundlesInACluster(t *testing.T) {
	t.Parallel()
	standIn := filepath.Join(t.TempDir(), "lemnosd")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", standIn, "./testdata/standin").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	sh := newShell(t, sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{Lemnosd: standIn}).Kubeconfig)
	// Client-side apply keeps each object in an annotation, which has a size limit.
	sh.run(t, compile(t, "launch"), "kubectl", "apply", "-f", "-")
	sh.run(t, compile(t, "enable"), "kubectl", "apply", "-f", "-")

	t.Run("the scripts upgrade it, and wait", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "with space")
		compile(t, "launch", "--out", dir)
		compile(t, "enable", "--out", dir, "--replicas", "2", "--results-path", "/results")
		sh.run(t, "", filepath.Join(dir, "launch.sh"))
		sh.run(t, "", filepath.Join(dir, "enable.sh"))
		got := sh.run(t, "", "kubectl", "get", "-n", "lemnos-system", "deployment/lemnos-manager", "-o", "jsonpath={.status.updatedReplicas} {.status.availableReplicas}")
		if got != "2 2" {
			t.Errorf("updated and available replicas: %s", got)
		}
	})
	t.Run("the policies pass the type check", func(t *testing.T) {
		eventually(t, func() error {
			statuses := sh.run(t, "", "kubectl", "get", "validatingadmissionpolicies", "-o", `jsonpath={range .items[*]}{.status}{"\n"}{end}`)
			if statuses != strings.Repeat(`{"observedGeneration":1,"typeChecking":{}}`+"\n", 12) {
				return fmt.Errorf("their statuses are:\n%s", statuses)
			}
			return nil
		})
	})
	t.Run("an autoscaler passes Pod Security", func(t *testing.T) { testAutoscalerSecurity(t, sh) })

	c := newCluster(t, sh)
	t.Run("roles", func(t *testing.T) { testRoles(t, c) })
	t.Run("what the manager writes", func(t *testing.T) { c.try(t, managerWrites()) })
	t.Run("tenant namespaces", func(t *testing.T) { c.try(t, tenantNamespaces()) })
	t.Run("records", func(t *testing.T) { c.try(t, records()) })
	t.Run("approvals", func(t *testing.T) { c.try(t, approvals()) })

	addPools(t, c)
	t.Run("NodePools", func(t *testing.T) { c.try(t, nodePools()) })
	t.Run("deleting a cluster", func(t *testing.T) { testClusterDeletion(t, c) })
	t.Run("the rules of pools and Locations", func(t *testing.T) { c.try(t, append(poolRules(), locationRules()...)) })

	addRequests(t, c)
	t.Run("approvals of requests", func(t *testing.T) { c.try(t, requestApprovals()) })
	t.Run("emergencies", func(t *testing.T) { c.try(t, emergencies()) })
	t.Run("who writes requests", func(t *testing.T) { c.try(t, requestWrites()) })
	t.Run("requests of schedules", func(t *testing.T) { c.try(t, scheduledRequests()) })
	t.Run("the rules of the definitions", func(t *testing.T) { c.try(t, definitionRules()) })
	t.Run("the rules of ClusterPacks", func(t *testing.T) { testClusterPackRules(t, c) })
	t.Run("the rules of access", func(t *testing.T) { testAccessRules(t, sh, c) })
}

func TestHelmInstall(t *testing.T) {
	t.Parallel()
	sh := newShell(t, sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig)
	const gitOps = `it's "git" \ <ops>`
	sh.run(t, fmt.Sprintf("admission: {gitOpsAccounts: [%q]}", gitOps),
		"helm", "install", "lemnos", chart, "--namespace", "ops", "--create-namespace", "--values", "-")

	// The policies follow the namespace and the values.
	c := connect(t, sh)
	elsewhere := user{"system:serviceaccount:ops:lemnos-manager", false}
	c.create(t, elsewhere, run("waiting", ""))
	c.try(t, []attempt{
		{"the manager of another namespace", user{manager.name, true}, create(run("new", "")), onlyManager},
		{"a GitOps account", user{gitOps, true}, annotate("waiting", approved), notAPerson},
		{"an account that is no longer named", flux, annotate("waiting", approved), ""},
	})
	sh.run(t, "", "helm", "uninstall", "lemnos", "--namespace", "ops")
	sh.run(t, "", "kubectl", "get", "runnerconfig/waiting")
}
