// Command clidoc writes the reference of the lemnos command line to a file.
package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"lemnos.dev/lemnos/internal/cli"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: clidoc FILE")
		os.Exit(1)
	}
	if err := os.WriteFile(os.Args[1], []byte(reference(cli.Commands())), 0o644); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func reference(root *cobra.Command) string {
	var b strings.Builder
	b.WriteString("<!-- Generated from the commands by `make generate`. Do not edit. -->\n\n# Command line\n\n")
	fmt.Fprintf(&b, "%s\n\n| Command | Job |\n| --- | --- |\n", prose(root.Long))
	commands := runnable(root)
	for _, c := range commands {
		fmt.Fprintf(&b, "| [`%s`](#%s) | %s |\n", c.CommandPath(), strings.ReplaceAll(c.CommandPath(), " ", "-"), c.Short)
	}
	block(&b, "Every command takes:", root.PersistentFlags().FlagUsages())

	for _, c := range commands {
		fmt.Fprintf(&b, "\n## %s\n\n", c.CommandPath())
		if c.Name() == "completion" {
			fmt.Fprintf(&b, "%s: bash, zsh, fish or powershell.\n", c.Short)
			block(&b, "Example:", "  source <(lemnos completion bash)")
			continue
		}
		fmt.Fprintf(&b, "%s\n", prose(cmp.Or(c.Long, c.Short+".")))
		block(&b, "Usage:", "  "+c.UseLine())
		block(&b, "Example:", c.Example)
		block(&b, "Flags:", c.LocalFlags().FlagUsages())
	}
	return b.String()
}

// runnable lists the commands that get a section. Completion gets one for all
// the shells.
func runnable(parent *cobra.Command) []*cobra.Command {
	var out []*cobra.Command
	for _, c := range parent.Commands() {
		switch {
		case !c.IsAvailableCommand():
		case c.HasAvailableSubCommands() && c.Name() != "completion":
			out = append(out, runnable(c)...)
		default:
			out = append(out, c)
		}
	}
	return out
}

// prose keeps Markdown from taking a placeholder such as <node> for a tag.
func prose(s string) string { return strings.ReplaceAll(s, "<", `\<`) }

func block(b *strings.Builder, title, content string) {
	if content != "" {
		fmt.Fprintf(b, "\n%s\n\n```text\n%s\n```\n", title, strings.TrimRight(content, "\n"))
	}
}
