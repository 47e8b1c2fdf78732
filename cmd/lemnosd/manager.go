package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/operator"
)

func managerCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "manager", Short: "Keep every TalosCluster true", Args: cobra.NoArgs}
	var o operator.Options
	flags := cmd.Flags()
	addServingFlags(flags, &o)
	flags.StringVar(&o.AutoscalerBindAddress, "autoscaler-bind-address", "0", "serve cluster-autoscaler's externalgrpc protocol here; 0 for nowhere")
	flags.StringVar(&o.AutoscalerAddress, "autoscaler-address", "", "tell autoscalers to connect to this HOST:PORT, and not to the Service lemnos-autoscaler")
	flags.StringVar(&o.AgentAddress, "agent-address", "", "install an agent in each cluster, which connects to this HOST:PORT")
	flags.StringVar(&o.AgentBindAddress, "agent-bind-address", ":9443", "with --agent-address, serve agents here")
	flags.StringVar(&o.Namespace, "namespace", "lemnos-system", "the namespace of that Lease, and of the Secrets that other flags name")
	flags.StringSliceVar(&o.PullSecrets, "executor-pull-secrets", nil, "the Secrets that a Job's image is pulled with")
	flags.DurationVar(&o.Interval, "reconcile-interval", 5*time.Minute, "how often to look at a cluster in which nothing happens")
	flags.IntVar(&o.Concurrency, "concurrency", 4, "how many clusters to look at at once")
	flags.IntVar(&o.MaxRuns, "max-runs", 10, "how many runs its clusters may have at once")
	mode := flags.String("executor", "job", "where runs are carried out: job, or inline in the manager")
	flags.StringVar(&o.ExecutorImage, "executor-image", "", "the image of Jobs, unless a cluster names its own")
	flags.StringVar(&o.BackupSecret, "backup-secret", "", "the Secret that describes the default store of backups")
	flags.StringVar(&o.ResultsPath, "results-path", "", "keep each machine's manifest under this directory")
	flags.DurationVar(&o.CredentialTTL, "credential-ttl", 24*time.Hour, "the life of a cluster's kubeconfig and talosconfig, and of its agent's certificate")
	flags.DurationVar(&o.RunCredentialTTL, "run-credential-ttl", time.Hour, "the life of the certificates that a snapshot or a defragmentation is given")
	flags.StringVar(&o.Shard, "shard", "", "keep only the TalosClusters whose label lemnos.dev/shard has this value")
	flags.BoolVar(&o.AwaitProfile, "await-profile", false, "start only once the RBACProfile lemnos-manager is provisioned")
	flags.StringVar(&o.PodUID, "pod-uid", "", "the UID of the manager's pod, which holds the Lease, and which an inline run never evicts")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		switch o.Inline = *mode == "inline"; {
		case !o.Inline && *mode != "job":
			return fmt.Errorf("--executor is job or inline, not %q", *mode)
		case !o.Inline && o.ExecutorImage == "":
			return errors.New("--executor=job takes --executor-image")
		case o.AgentAddress != "" && o.ExecutorImage == "":
			return errors.New("--agent-address takes --executor-image, which agents run")
		case o.AgentAddress != "" && protocol.CheckAddress(o.AgentAddress) != nil:
			return fmt.Errorf("--agent-address is HOST:PORT, not %q", o.AgentAddress)
		case o.Shard != "" && (!o.LeaderElect || len(validation.IsDNS1123Label(o.Shard)) > 0):
			return errors.New("--shard is a name of lower-case letters, digits and hyphens, and takes --leader-elect")
		case o.Concurrency < 1 || o.MaxRuns < 1:
			return errors.New("--concurrency and --max-runs are at least 1")
		case o.Interval < time.Second:
			return errors.New("--reconcile-interval is at least 1s")
		case min(o.CredentialTTL, o.RunCredentialTTL) < 10*time.Second:
			return errors.New("--credential-ttl and --run-credential-ttl are at least 10s")
		}
		return runOperator(cmd, o)
	}
	return cmd
}
