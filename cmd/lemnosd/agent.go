package main

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/executor"
)

func agentCommand(log *slog.Logger) *cobra.Command {
	cmd := &cobra.Command{Use: "agent", Short: "Watch this cluster's packs and RBAC, and report to management", Args: cobra.NoArgs}
	o := agent.Options{Version: executor.Declare().Version, Log: log}
	flags := cmd.Flags()
	flags.StringVar((*string)(&o.Role), "role", "", "the cluster's role: management or tenant")
	flags.StringVar(&o.Identity, "pod-name", "", "the name under which it holds its Lease")
	flags.StringVar(&o.PodIP, "pod-ip", "", "serve the webhook and the PermissionService on this address, and not on all")
	flags.StringVar(&o.SpoolDir, "spool-dir", protocol.SpoolDir, "keep audit events here until management has stored them")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case o.Role != v1alpha1.RoleManagement && o.Role != v1alpha1.RoleTenant:
			return fmt.Errorf("--role is management or tenant, not %q", o.Role)
		case o.Identity == "":
			return errors.New("the agent takes --pod-name")
		}
		cluster, err := config.GetConfig()
		if err != nil {
			return fmt.Errorf("find the agent's cluster: %w", err)
		}
		return agent.Run(cmd.Context(), cluster, o)
	}
	return cmd
}
