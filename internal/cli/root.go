// Package cli is the lemnos command line.
//
// It parses arguments, calls the compiler and the engine, and prints. Results go
// to standard output, as text or as JSON; progress, warnings and errors go to
// standard error. It has no global state, so tests can run it side by side.
package cli

import (
	"context"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"
)

// Streams connects the command line to its surroundings.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
	// Program is the path by which it was started, which tells whether it is a plugin of kubectl.
	Program string
	// Now defaults to time.Now.
	Now func() time.Time
	// Getenv defaults to os.Getenv.
	Getenv func(string) string
}

// app is the state that the commands of one invocation share.
type app struct {
	Streams
	output outputFormat
}

// Main runs the command line, without the program's name, and returns the exit
// code. Cancelling ctx asks the command to stop at a safe point.
func Main(ctx context.Context, args []string, s Streams) int {
	a := newApp(s)
	root := a.rootCommand()
	// Given nil, cobra would read the process's own arguments.
	root.SetArgs(append([]string{}, adaptTo(s.Program, root, args)...))
	cmd, err := root.ExecuteContextC(ctx)
	return a.exit(cmd, err)
}

// Commands returns the tree of commands, for generating their reference.
func Commands() *cobra.Command {
	root := newApp(Streams{}).rootCommand()
	root.InitDefaultCompletionCmd()
	return root
}

func newApp(s Streams) *app {
	if s.Now == nil {
		s.Now = time.Now
	}
	if s.Getenv == nil {
		s.Getenv = os.Getenv
	}
	return &app{Streams: s, output: outputText}
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lemnos",
		Short: "Manage Talos Linux Kubernetes clusters from one file",
		Long: `Lemnos manages Talos Linux Kubernetes clusters from one file.

Results go to standard output, and progress to standard error. The exit code is
0 when the work is done or there is none, 1 on an error, 2 when a plan has
changes, and 3 when something blocks it.`,
		Version:       buildInfo().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.Err)
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err} })

	root.PersistentFlags().VarP(&a.output, "output", "o", "print results as text or json")
	completeWith(root, "output", string(outputText), string(outputJSON))

	root.AddCommand(a.initCommand(), a.importCommand(), a.validateCommand(), a.renderCommand(), a.explainCommand(), a.diffCommand())
	root.AddCommand(a.imageCommand(), a.schemaCommand(), a.compileCommand())
	root.AddCommand(a.liveCommands()...)
	root.AddCommand(a.approveCommand(), a.logCommand(), a.whyCommand(), a.secretsCommand(), a.poolCommand(), a.packCommand(), a.accessCommand())
	root.AddCommand(a.uiCommand(), a.kubeconfigCommand(), a.talosconfigCommand(), a.versionCommand())
	return root
}

// noArgs refuses positional arguments.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return usagef("%q takes no arguments, but got %q", cmd.CommandPath(), args[0])
	}
	return nil
}

// completeWith offers fixed values when a shell completes a flag.
func completeWith(cmd *cobra.Command, flag string, values ...string) {
	must(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// must panics on a mistake in how a command is declared.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
