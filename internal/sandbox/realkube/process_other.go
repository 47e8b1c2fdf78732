//go:build !linux

package realkube

import "syscall"

// dieWithParent only lets the package build. A sandbox needs Linux to start.
func dieWithParent() *syscall.SysProcAttr { return nil }
