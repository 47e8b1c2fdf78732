package container

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"syscall"
)

// What package syscall lacks of the kernel's constants.
const (
	capSysAdmin          = 21
	prCapAmbient         = 47
	prCapAmbientClearAll = 4
)

const complaintsDescriptor = 3

func isolation(spec Spec) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: spec.User, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: spec.Group, HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{capSysAdmin},
		// In a group of its own, Ctrl-C reaches only the sandbox.
		Pdeathsig: syscall.SIGKILL, Setpgid: true,
	}
}

// init runs on the first thread, which is the one that has the parent-death signal.
func init() {
	encoded, ok := os.LookupEnv(specVariable)
	if !ok {
		return
	}
	syscall.CloseOnExec(complaintsDescriptor)
	complaints := os.NewFile(complaintsDescriptor, "complaints")
	// This write fails if the parent died before that signal was asked for.
	if _, err := fmt.Fprintln(complaints); err == nil {
		fmt.Fprintln(complaints, enter(encoded))
	}
	os.Exit(1)
}

// enter becomes the container's program, or returns why it could not.
func enter(encoded string) error {
	var spec Spec
	if err := json.Unmarshal([]byte(encoded), &spec); err != nil {
		return err
	}
	// Some systems grant the namespaces and then refuse every use of them.
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return refused(err)
	}
	if err := syscall.Sethostname([]byte(spec.Hostname)); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	if err := changeRoot(spec); err != nil {
		return err
	}
	if err := os.Chdir(cmp.Or(spec.WorkingDir, "/")); err != nil {
		return err
	}
	if _, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, prCapAmbient, prCapAmbientClearAll, 0, 0, 0, 0); errno != 0 {
		return fmt.Errorf("drop capabilities: %w", errno)
	}
	return fmt.Errorf("exec %s: %w", spec.Args[0], syscall.Exec(spec.Args[0], spec.Args, spec.Env))
}
