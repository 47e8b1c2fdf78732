// Command lemnosd is the part of Lemnos that runs in a cluster: the manager, the
// executor of its runs, the access controllers, the agent, and the signer of workers' certificates.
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

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"lemnos.dev/lemnos/internal/executor"
)

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var level slog.LevelVar
	handler := slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: &level})
	logger := logr.FromSlogHandler(handler)
	log.SetLogger(logger)
	klog.SetLogger(logger)

	root := &cobra.Command{
		Use: "lemnosd", Short: "The Lemnos operator", SilenceUsage: true, SilenceErrors: true,
		Long:              "Each flag can also be given as a variable: --max-runs as LEMNOS_MAX_RUNS.",
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return fromEnvironment(cmd.Flags()) },
	}
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().TextVar(&level, "log-level", &slog.LevelVar{}, "debug, info, warn or error")
	root.AddCommand(managerCommand(), accessCommand(), providerCommand(), executeCommand(), agentCommand(slog.New(handler)), signerCommand(slog.New(handler)), &cobra.Command{
		Use: "capabilities", Short: "Print the steps and Talos releases that this executor knows", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(executor.Declare())
		},
	})
	if err := root.ExecuteContext(ctx); err != nil {
		logger.Error(err, "lemnosd has stopped")
		return 1
	}
	return 0
}

// fromEnvironment sets the flags that the command line has left out.
func fromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "LEMNOS_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !f.Changed && err == nil {
			if err = flags.Set(f.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", name, err)
			}
		}
	})
	return err
}
