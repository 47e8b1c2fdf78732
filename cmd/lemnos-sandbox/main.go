// Command lemnos-sandbox runs simulated Talos hosts that the real talosctl can
// drive, injects faults into them, and reports what was done to them.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/sandbox"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/realkube"
	"lemnos.dev/lemnos/internal/sandbox/release"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var dir string
	root := &cobra.Command{Use: "lemnos-sandbox", Short: "Simulated Talos hosts on loopback addresses", SilenceUsage: true}
	for _, cmd := range []*cobra.Command{upCommand(&dir), faultCommand(&dir), reportCommand(&dir), vmsCommand(&dir)} {
		cmd.Flags().StringVar(&dir, "dir", "", "the sandbox's directory")
		cobra.CheckErr(cmd.MarkFlagRequired("dir"))
		root.AddCommand(cmd)
	}
	if root.ExecuteContext(ctx) != nil {
		return 1
	}
	return 0
}

func upCommand(dir *string) *cobra.Command {
	var (
		options sandbox.Options
		tools   string
	)
	cmd := &cobra.Command{
		Use:   "up --dir DIR [--hosts N] [--vms N]",
		Short: "Run hosts in maintenance mode until SIGTERM or Ctrl-C",
		Long:  "Runs hosts on a loopback range of its own. DIR/sandbox.json lists them once they answer.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.Management || options.KubeadmWorkers > 0 || !options.Light {
				if options.Programs, err = realkube.FindPrograms(tools); err != nil {
					return err
				}
			}
			options.Dir, options.Log = *dir, slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			options.CRDs = os.Getenv(sandbox.CRDsVariable)
			return sandbox.Run(cmd.Context(), options, func(m sandbox.Manifest) {
				options.Log.Info("the sandbox is ready", "hosts", len(m.Hosts), "vms", options.VMs, "subnet", m.Subnet, "vip", m.VIP)
			})
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&options.Hosts, "hosts", 0, "number of hosts")
	flags.IntVar(&options.VMs, "vms", 0, "run stand-ins for Hetzner, Azure and, with --management, KubeVirt, with room for this many VMs")
	flags.DurationVar(&options.VMBootTime, "vm-boot-time", 2*time.Second, "how long a new VM takes to start")
	flags.StringVar(&options.Talos, "talos", release.Default, "Talos version that the hosts boot")
	flags.BoolVar(&options.Containers, "containers", false, "pose as Talos containers, with no disk, UUID or default route")
	flags.BoolVar(&options.Light, "light", false, "model etcd and Kubernetes instead of running them, for up to 1000 hosts")
	flags.BoolVar(&options.Management, "management", false, "also run a management cluster, whose kubeconfig sandbox.json names")
	flags.BoolVar(&options.Kamaji, "kamaji", false, "install a stand-in for Kamaji in the management cluster")
	flags.IntVar(&options.KubeadmWorkers, "kubeadm-workers", 0, "also run a kubeadm cluster with this many workers, whose kubeconfig sandbox.json names")
	flags.StringVar(&options.Lemnosd, "lemnosd", "", "program that pods with the command /lemnosd run (default: beside this one, then PATH)")
	flags.DurationVar(&options.RebootTime, "reboot-time", 2*time.Second, "how long a rebooting host is away")
	flags.StringVar(&tools, "tools", "", "directory of the Kubernetes programs (default: a nearby .tools/bin, then PATH)")
	cmd.MarkFlagsOneRequired("hosts", "vms")
	return cmd
}

func faultCommand(dir *string) *cobra.Command {
	var help strings.Builder
	help.WriteString("Injects a fault into the host at ADDRESS. METHOD is a Talos call, such as Bootstrap.\n\nFaults:")
	for _, fault := range sandbox.Faults() {
		fmt.Fprintf(&help, "\n  %-21s %s", fault.Name+" "+fault.Argument, fault.Summary)
	}
	help.WriteString("\n\nWith hetzner, azure or kubevirt as ADDRESS:")
	for _, fault := range cloud.Faults() {
		fmt.Fprintf(&help, "\n  %-21s %s", fault.Name, fault.Summary)
	}
	return &cobra.Command{
		Use:   "fault --dir DIR ADDRESS FAULT [ARGUMENT]",
		Short: "Make something go wrong with a host, a pod or a cloud",
		Long:  help.String(),
		Args:  cobra.RangeArgs(2, 3),
		RunE: func(cmd *cobra.Command, args []string) error {
			return sandbox.Inject(cmd.Context(), *dir, args[0], args[1], args[2:]...)
		},
	}
}

func reportCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "report --dir DIR",
		Short: "Print the broken safety rules and every call, as JSON",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := sandbox.ReadReport(cmd.Context(), *dir)
			if err != nil {
				return err
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		},
	}
}

func vmsCommand(dir *string) *cobra.Command {
	return &cobra.Command{
		Use:   "vms --dir DIR",
		Short: "Print the clouds' VMs, leftovers and counts of requests, as JSON",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			inventory, err := sandbox.ReadInventory(cmd.Context(), *dir)
			if err != nil {
				return err
			}
			encoder := json.NewEncoder(cmd.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(inventory)
		},
	}
}
