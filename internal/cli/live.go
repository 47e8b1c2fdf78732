package cli

import "github.com/spf13/cobra"

// liveCommands returns the commands that talk to machines.
func (a *app) liveCommands() []*cobra.Command {
	return nil
}
