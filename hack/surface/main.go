// Command surface keeps the list of names that people's scripts, manifests and
// dashboards may rely on, each with its type. It runs in the project's root.
//
// The list only grows. A name that has gone, or has another type, leaves a line
// that the product no longer has, and that fails the check.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	permissionv1 "lemnos.dev/lemnos/api/permission/v1"
	"lemnos.dev/lemnos/internal/cli"
)

const heading = "# What a release may never take away. `make generate` adds to this list, and removes nothing.\n"

func main() {
	add := flag.Bool("add", false, "add what is new to the list, and do not check it")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: surface [-add] FILE")
		os.Exit(1)
	}
	present, err := collect()
	if err == nil && *add {
		err = grow(flag.Arg(0), present)
	} else if err == nil {
		err = check(flag.Arg(0), present)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

// surface is a set of lines.
type surface map[string]bool

func (s surface) add(words ...string) { s[strings.TrimSpace(strings.Join(words, " "))] = true }

// without returns the lines that other lacks, sorted.
func (s surface) without(other surface) (lines []string) {
	for line := range s {
		if !other[line] {
			lines = append(lines, line)
		}
	}
	slices.Sort(lines)
	return lines
}

func collect() (surface, error) {
	s, chart := surface{}, os.DirFS("charts/lemnos")
	s.addCommand(cli.Commands())
	s.addProto(permissionv1.File_api_permission_v1_permission_proto)
	return s, errors.Join(s.addDefinitions(chart), s.addValues(chart), s.addMetrics(os.DirFS("internal")), s.addPrograms("lemnosd", "lemnos-sandbox"))
}

func readList(path string) (surface, error) {
	text, err := os.ReadFile(path)
	listed := surface{}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			listed.add(line)
		}
	}
	return listed, err
}

func grow(path string, present surface) error {
	listed, err := readList(path)
	if err != nil {
		return err
	}
	for line := range present {
		listed.add(line)
	}
	return os.WriteFile(path, []byte(heading+strings.Join(listed.without(nil), "\n")+"\n"), 0o644)
}

func check(path string, present surface) error {
	listed, err := readList(path)
	if err != nil {
		return err
	}
	if gone := listed.without(present); len(gone) > 0 {
		err = fmt.Errorf("these have gone, or changed their type:\n  %s\nBring them back. Only a line that no release has had may be deleted from %s", strings.Join(gone, "\n  "), path)
	}
	if added := present.without(listed); len(added) > 0 {
		err = errors.Join(err, fmt.Errorf("%s lacks these:\n  %s\nRun: make generate", path, strings.Join(added, "\n  ")))
	}
	return err
}
