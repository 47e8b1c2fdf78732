//go:build !linux

package container

import "syscall"

// isolation only lets the package build. A sandbox needs Linux to start.
func isolation(Spec) *syscall.SysProcAttr { return nil }
