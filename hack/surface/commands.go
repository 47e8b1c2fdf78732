package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCommand counts hidden commands and flags too, so one that is deprecated may be hidden.
func (s surface) addCommand(c *cobra.Command) {
	s.add("command", c.CommandPath())
	for _, alias := range c.Aliases {
		s.add("command", c.Parent().CommandPath(), alias)
	}
	c.LocalFlags().VisitAll(func(f *pflag.Flag) { s.addFlag(c.CommandPath(), f.Name, f.Shorthand, f.Value.Type()) })
	for _, sub := range c.Commands() {
		s.addCommand(sub)
	}
}

func (s surface) addFlag(command, name, shorthand, kind string) {
	s.add("flag", command, "--"+name, kind)
	if shorthand != "" {
		s.add("flag", command, "-"+shorthand, "--"+name)
	}
}

// addPrograms reads the help of programs whose commands are in package main, and cannot be imported.
func (s surface) addPrograms(programs ...string) error {
	dir, err := os.MkdirTemp("", "lemnos-surface")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, program := range programs {
		path := filepath.Join(dir, program)
		if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/"+program).CombinedOutput(); err != nil {
			return fmt.Errorf("build %s: %w\n%s", program, err, out)
		}
		help := func(words []string) ([]byte, error) {
			return exec.Command(path, slices.Concat(words[1:], []string{"--help"})...).Output()
		}
		if err := s.addHelp(help, program); err != nil {
			return err
		}
	}
	return nil
}

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][-a-z0-9]*) `)
	flagLine    = regexp.MustCompile(`(?m)^  (?:-(\w), |    )--([-\w]+)(?: ([^\s\[]+))?`)
)

func (s surface) addHelp(help func(words []string) ([]byte, error), words ...string) error {
	command := strings.Join(words, " ")
	text, err := help(words)
	if err != nil {
		return fmt.Errorf("run %s --help: %w", command, err)
	}
	section := func(title string) string {
		_, rest, _ := strings.Cut(string(text), "\n"+title+":\n")
		body, _, _ := strings.Cut(rest, "\n\n")
		return body
	}
	s.add("command", command)
	for _, m := range flagLine.FindAllStringSubmatch(section("Flags"), -1) {
		if m[2] != "help" {
			s.addFlag(command, m[2], m[1], m[3]) // Help shows no type for a boolean.
		}
	}
	for _, m := range commandLine.FindAllStringSubmatch(section("Available Commands"), -1) {
		if m[1] == "help" {
			continue
		}
		if err := s.addHelp(help, slices.Concat(words, m[1:])...); err != nil {
			return err
		}
	}
	return nil
}
