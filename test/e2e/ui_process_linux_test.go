package e2e

import "syscall"

// ownGroup lets a program be killed with its children. It also dies with a test that has timed out.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
