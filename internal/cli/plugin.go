package cli

import (
	"errors"
	"path/filepath"
	"regexp"

	"github.com/spf13/cobra"
)

// The names under which kubectl looks on PATH for the plugin, and for its completions.
const (
	pluginName    = "kubectl-lemnos"
	completerName = "kubectl_complete-lemnos"
)

const pluginCompletion = `kubectl completes "kubectl lemnos" by itself. Load its completion (see
"kubectl completion --help"), and put a link to lemnos on PATH under the name
` + completerName

// invocation finds the program where it begins a command of an example.
var invocation = regexp.MustCompile(`(?m)(^ *|[|&(] *)lemnos `)

// adaptTo fits the commands and the arguments to the name under which the program was started.
func adaptTo(program string, root *cobra.Command, args []string) []string {
	switch filepath.Base(program) {
	case pluginName:
		asPlugin(root)
	case completerName:
		asPlugin(root)
		return append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	return args
}

func asPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl lemnos"}
	prefixExamples(root)
	// Cobra's scripts would complete a program named lemnos, which may not be installed.
	root.AddCommand(&cobra.Command{
		Use: "completion", Short: "Say how to have a shell complete kubectl lemnos", Long: pluginCompletion + ".",
		RunE: func(*cobra.Command, []string) error { return errors.New(pluginCompletion) },
	})
}

func prefixExamples(cmd *cobra.Command) {
	cmd.Example = invocation.ReplaceAllString(cmd.Example, "${1}kubectl lemnos ")
	for _, sub := range cmd.Commands() {
		prefixExamples(sub)
	}
}
