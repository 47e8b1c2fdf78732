package realkube

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"lemnos.dev/lemnos/internal/sandbox/release"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// Programs maps the name of each control plane program to its path. A name such
// as kube-apiserver-1.33 is the build for that minor, and the plain name serves
// every other.
type Programs map[string]string

// FindPrograms looks in dir if that is set. Otherwise it looks in any .tools/bin
// at or above the executable or the working directory, and then on PATH. Builds
// for other minors are taken from beside the plain one.
func FindPrograms(dir string) (Programs, error) {
	dirs, where := []string{dir}, dir
	if dir == "" {
		dirs, where = append(nearbyToolDirs(), filepath.SplitList(os.Getenv("PATH"))...), ".tools/bin or on PATH"
	}
	programs := Programs{}
	var errs []error
	for _, name := range []string{apiServer, controllerManager, scheduler} {
		if path := firstExecutable(dirs, name); path != "" {
			programs.add(path)
		} else {
			errs = append(errs, fmt.Errorf("%s is not in %s", name, where))
		}
	}
	if len(errs) > 0 {
		return nil, fmt.Errorf("%w\nrun `make tools`, or name their directory with --tools", errors.Join(errs...))
	}
	return programs, nil
}

// add takes in the program at path, and its builds for other minors.
func (p Programs) add(path string) {
	dir, name := filepath.Split(path)
	p[name] = path
	siblings, _ := os.ReadDir(dir) // they are optional
	for _, sibling := range siblings {
		if strings.HasPrefix(sibling.Name(), name+"-1.") {
			p[sibling.Name()] = filepath.Join(dir, sibling.Name())
		}
	}
}

// forImage returns the path of the build that stands in for a container image.
func (p Programs) forImage(name, image string) string {
	if v, err := release.Kubernetes(image); err == nil {
		if path, ok := p[fmt.Sprintf("%s-%d.%d", name, v.Major(), v.Minor())]; ok {
			return path
		}
	}
	return p[name]
}

func firstExecutable(dirs []string, name string) string {
	for _, dir := range dirs {
		if path, err := filepath.Abs(filepath.Join(dir, name)); err == nil {
			if _, err := exec.LookPath(path); err == nil {
				return path
			}
		}
	}
	return ""
}

func nearbyToolDirs() (dirs []string) {
	for _, find := range []func() (string, error){os.Executable, os.Getwd} {
		dir, err := find()
		for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, filepath.Join(dir, ".tools", "bin"))
		}
	}
	return dirs
}
