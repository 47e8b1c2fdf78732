package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"lemnos.dev/lemnos/internal/clientconfig"
)

const defaultCredentialTTL = 12 * time.Hour

func (a *app) kubeconfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kubeconfig",
		Short: "Print a kubeconfig with a fresh, short-lived credential",
		Long: `Kubeconfig issues a client certificate from the cluster's secrets, and contacts no
machine. A certificate cannot be revoked, so keep its lifetime short and run this
again when it has expired.`,
		Example: "  (umask 077; lemnos kubeconfig --ttl 1h > kubeconfig)",
		Args:    noArgs,
	}
	project, ttl := addProjectFlags(cmd), addTTLFlag(cmd)
	user := cmd.Flags().String("user", "admin", "act as the user `NAME`")
	groups := cmd.Flags().StringSlice("group", []string{"system:masters"}, "act as a member of `GROUP`; can be repeated")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *user == "" || slices.Contains(*groups, "") {
			return usagef("--user and --group cannot be empty")
		}
		p, err := a.loadProject(project)
		if err != nil {
			return err
		}
		config, err := clientconfig.Kubeconfig(p.Cluster, clientconfig.Keys{Secrets: p.Secrets, Rotation: p.Rotation}, a.Now(), *ttl, *user, *groups)
		if err != nil {
			return err
		}
		return a.printClientConfig(config)
	}
	return cmd
}

func (a *app) talosconfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "talosconfig",
		Short: "Print a talosconfig with a fresh, short-lived credential",
		Long: `Talosconfig issues a client certificate from the cluster's secrets, and contacts no
machine. Its endpoints are talosEndpoints or else the control planes, never the
VIP, and its default node is the first control plane.`,
		Example: "  (umask 077; lemnos talosconfig --role os:reader > talosconfig)",
		Args:    noArgs,
	}
	project, ttl := addProjectFlags(cmd), addTTLFlag(cmd)
	roles := cmd.Flags().StringSlice("role", []string{"os:admin"}, "grant the Talos `ROLE`; can be repeated")
	completeWith(cmd, "role", "os:admin", "os:operator", "os:reader", "os:etcd:backup")
	cmd.RunE = func(*cobra.Command, []string) error {
		if len(*roles) == 0 {
			return usagef("--role cannot be empty")
		}
		p, err := a.loadProject(project)
		if err != nil {
			return err
		}
		config, err := clientconfig.Talosconfig(p.Cluster, clientconfig.Keys{Secrets: p.Secrets, Rotation: p.Rotation}, a.Now(), *ttl, *roles)
		if err != nil {
			return err
		}
		return a.printClientConfig(config)
	}
	return cmd
}

func addTTLFlag(cmd *cobra.Command) *time.Duration {
	ttl := cmd.Flags().Duration("ttl", defaultCredentialTTL, "how long the credential lasts, such as 30m or 720h")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *ttl < time.Second {
			return usagef("--ttl must be at least 1s")
		}
		return nil
	}
	return ttl
}

// printClientConfig prints YAML or JSON. Both kubectl and talosctl read either.
func (a *app) printClientConfig(config any) error {
	if a.wantsJSON() {
		return a.printJSON(config)
	}
	data, err := yaml.Marshal(config)
	if err != nil {
		return fmt.Errorf("encode the config: %w", err)
	}
	_, err = a.Out.Write(data)
	return err
}
