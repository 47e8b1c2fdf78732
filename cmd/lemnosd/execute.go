package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"lemnos.dev/lemnos/internal/executor"
)

func executeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "execute", Short: "Carry out one run, as the manager's Jobs do", Args: cobra.NoArgs,
		Long: "Execute exits with 0 once it has reported how the run ended, and with 1 if another executor must go on.",
	}
	x, flags := &executor.Executor{}, cmd.Flags()
	flags.StringVar(&x.Run, "run", "", "the name of the RunnerConfig")
	flags.StringVar(&x.PodUID, "pod-uid", "", "the UID of this pod, which the run never evicts")
	namespace := flags.String("namespace", "", "the cluster's tenant namespace")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if x.Run == "" || *namespace == "" {
			return errors.New("execute takes --run and --namespace")
		}
		cluster, err := config.GetConfig()
		if err != nil {
			return fmt.Errorf("find the management cluster: %w", err)
		}
		core, err := corev1client.NewForConfig(cluster)
		if err != nil {
			return err
		}
		x.ConfigMaps, x.Log = core.ConfigMaps(*namespace), log.Log.WithValues("run", x.Run)
		x.Files = func(name string) ([]byte, error) { return os.ReadFile(filepath.Join(executor.Dir, name)) }
		return x.Execute(cmd.Context())
	}
	return cmd
}
