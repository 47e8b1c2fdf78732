package realkube

import "syscall"

// dieWithParent also gives the child its own process group, so that Ctrl-C
// reaches only the sandbox, which then stops its children itself.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
