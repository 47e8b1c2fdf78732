package main

import (
	"log/slog"
	"strings"
	"testing"
)

func TestFlagsComeFromTheEnvironmentAndAreChecked(t *testing.T) {
	for name, c := range map[string]struct{ env, args, want string }{
		"a variable sets a flag": {"LEMNOS_EXECUTOR=pod", "", `not "pod"`},
		"the flag wins":          {"LEMNOS_EXECUTOR=pod", "--executor job", "takes --executor-image"},
		"a variable is named":    {"LEMNOS_RECONCILE_INTERVAL=often", "", "LEMNOS_RECONCILE_INTERVAL"},
		"agents with no image":   {"LEMNOS_AGENT_ADDRESS=hub.example.com:9443", "--executor inline", "takes --executor-image, which agents run"},
		"an address, no port":    {"LEMNOS_AGENT_ADDRESS=hub.example.com", "--executor-image lemnosd", "is HOST:PORT"},
		"a cap of nothing":       {"LEMNOS_MAX_RUNS=0", "--executor inline", "at least 1"},
	} {
		t.Run(name, func(t *testing.T) {
			variable, value, _ := strings.Cut(c.env, "=")
			t.Setenv(variable, value)
			// Should a check fail, there is no cluster to go on to.
			t.Setenv("KUBECONFIG", t.TempDir()+"/none")
			t.Setenv("KUBERNETES_SERVICE_HOST", "")
			cmd := managerCommand()
			err := cmd.ParseFlags(strings.Fields(c.args))
			if err == nil {
				err = fromEnvironment(cmd.Flags())
			}
			if err == nil {
				err = cmd.RunE(cmd, nil)
			}
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestAnAgentOfAnotherRoleDoesNotStart(t *testing.T) {
	t.Setenv("KUBECONFIG", t.TempDir()+"/none")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for role, want := range map[string]string{"": `not ""`, "Tenant": `not "Tenant"`, "tenant": "find the agent's cluster", "management": "find the agent's cluster"} {
		cmd := agentCommand(slog.New(slog.DiscardHandler))
		err := cmd.ParseFlags([]string{"--pod-name=a", "--role=" + role})
		if err == nil {
			err = cmd.RunE(cmd, nil)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("role %q: got %v, want %q", role, err, want)
		}
	}
}
