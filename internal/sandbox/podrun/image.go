package podrun

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/sandbox/container"
)

// imageUser is the user and group of a container that names none.
const imageUser = 65532

// pull returns the files of an image: the program, CA roots and time zones.
func (n *Node) pull(image string) ([]container.Mount, error) {
	if strings.Contains(image, "missing") || n.host.Hidden(image) {
		return nil, fmt.Errorf("failed to resolve reference %q: not found", image)
	}
	program, err := n.runtime.findProgram()
	if err != nil {
		return nil, err
	}
	borrowed := []string{"/etc/ssl/certs/ca-certificates.crt", "/usr/share/zoneinfo"}
	if isDynamic(program) {
		borrowed = append(borrowed, "/lib", "/lib64", "/usr/lib", "/usr/lib64")
	}
	files := []container.Mount{{Source: program, Target: Command, ReadOnly: true}}
	for _, path := range borrowed {
		if _, err := os.Stat(path); err == nil {
			files = append(files, container.Mount{Source: path, Target: path, ReadOnly: true})
		}
	}
	return files, nil
}

func (r *Runtime) findProgram() (string, error) {
	if r.program != "" {
		return exec.LookPath(r.program)
	}
	name := filepath.Base(Command)
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("%s is neither beside the sandbox nor on PATH; run `make build`, or name it with --lemnosd", name)
}

// isDynamic reports whether a program needs this computer's libraries, as one from
// a plain `go build` may.
func isDynamic(program string) bool {
	file, err := elf.Open(program)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	return slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}
