// Package container runs one program as a container runtime would: as process 1,
// with a host name, a user and a file system of its own. It shares the network.
//
// It needs no root, only user namespaces. To enter them it starts the present
// executable again, which this package's init turns into the program, so it works
// in any binary that links it, a test's included. A container ends with the process
// that started it, however that ends, and its children end with it.
package container

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// specVariable carries the Spec to the new process, and is all of its environment.
const specVariable = "LEMNOS_SANDBOX_CONTAINER"

// Spec describes a container.
type Spec struct {
	// Args begins with the program's path inside the container.
	Args, Env  []string
	WorkingDir string
	Hostname   string
	// User and Group are what the caller's own IDs appear as.
	User, Group int
	// Root is an empty directory. It stays empty for everyone but the container.
	Root         string
	ReadOnlyRoot bool
	// Mounts are all that the file system holds, besides /dev, /proc and /tmp.
	Mounts []Mount
}

// Mount shows a file or directory inside a container.
type Mount struct {
	Source, Target string
	ReadOnly       bool
}

// Process is a container's program.
type Process struct {
	process *os.Process
	exited  chan struct{}
	code    int
}

// Start returns once the program runs. Both its output streams go to log.
func Start(spec Spec, log *os.File) (*Process, error) {
	encoded, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	complaints, complain, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = complaints.Close() }()
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: spec.Args, Env: []string{specVariable + "=" + string(encoded)},
		Stdout: log, Stderr: log, ExtraFiles: []*os.File{complain}, SysProcAttr: isolation(spec),
	}

	p, started := &Process{exited: make(chan struct{})}, make(chan error)
	go p.supervise(cmd, started)
	err = <-started
	_ = complain.Close()
	if err != nil {
		return nil, refused(err)
	}
	// The pipe closes when the program takes the process over.
	complaint, err := io.ReadAll(complaints)
	if complaint = bytes.TrimSpace(complaint); err != nil || len(complaint) > 0 {
		p.Signal(syscall.SIGKILL)
		<-p.exited
		return nil, errors.Join(errors.New(string(complaint)), err)
	}
	return p, nil
}

func (p *Process) supervise(cmd *exec.Cmd, started chan<- error) {
	// The kernel kills the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Start()
	p.process = cmd.Process
	if started <- err; err != nil {
		return
	}
	_ = cmd.Wait() // the state says how it ended
	p.code = cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		p.code = 128 + int(status.Signal())
	}
	close(p.exited)
}

func refused(err error) error {
	return fmt.Errorf("the sandbox runs pods in user namespaces, which this system refuses (%w); "+
		"check the sysctls user.max_user_namespaces, kernel.unprivileged_userns_clone and "+
		"kernel.apparmor_restrict_unprivileged_userns, or the seccomp profile of an enclosing container", err)
}

// PID returns the program's process ID, as seen from outside.
func (p *Process) PID() int { return p.process.Pid }

// Signal does nothing once the program has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.process.Signal(signal) }

// Exited is closed once the program has ended.
func (p *Process) Exited() <-chan struct{} { return p.exited }

// ExitCode waits for the program to end. Death by a signal gives 128 plus its number.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.code
}
