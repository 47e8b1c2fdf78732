package container

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// changeRoot builds the container's file system in memory, and leaves no way out of it.
func changeRoot(spec Spec) error {
	inside := func(path string) string { return filepath.Join(spec.Root, filepath.Join("/", path)) }
	if err := syscall.Mount("tmpfs", spec.Root, "tmpfs", 0, "mode=0755"); err != nil {
		return fmt.Errorf("mount the root: %w", err)
	}
	for _, dir := range []string{"/dev", "/proc", "/tmp", spec.WorkingDir} {
		if err := os.MkdirAll(inside(dir), 0o755); err != nil {
			return err
		}
	}
	for descriptor, name := range []string{"/dev/stdin", "/dev/stdout", "/dev/stderr"} {
		if err := os.Symlink(fmt.Sprint("/proc/self/fd/", descriptor), inside(name)); err != nil {
			return err
		}
	}
	// Inside another container, which hides parts of /proc, the kernel refuses a new one.
	if syscall.Mount("proc", inside("/proc"), "proc", syscall.MS_NOSUID|syscall.MS_NODEV|syscall.MS_NOEXEC, "") != nil {
		spec.Mounts = append(spec.Mounts, Mount{Source: "/proc", Target: "/proc"})
	}
	for _, device := range []string{"/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"} {
		spec.Mounts = append(spec.Mounts, Mount{Source: device, Target: device})
	}

	// Outer mounts come first, and stay writable until the inner ones have their places.
	slices.SortStableFunc(spec.Mounts, func(a, b Mount) int { return cmp.Compare(inside(a.Target), inside(b.Target)) })
	for _, m := range spec.Mounts {
		if err := bind(m.Source, inside(m.Target)); err != nil {
			return fmt.Errorf("mount %s: %w", m.Target, err)
		}
	}
	for _, m := range append(spec.Mounts, Mount{Target: "/", ReadOnly: spec.ReadOnlyRoot}) {
		if !m.ReadOnly {
			continue
		}
		if err := makeReadOnly(inside(m.Target)); err != nil {
			return fmt.Errorf("make %s read-only: %w", m.Target, err)
		}
	}

	if err := os.Chdir(spec.Root); err != nil {
		return err
	}
	if err := syscall.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	return syscall.Unmount(".", syscall.MNT_DETACH)
}

func bind(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if _, err = os.Stat(target); errors.Is(err, fs.ErrNotExist) {
		if info.IsDir() {
			err = os.MkdirAll(target, 0o755)
		} else if err = os.MkdirAll(filepath.Dir(target), 0o755); err == nil {
			err = os.WriteFile(target, nil, 0o644)
		}
	}
	if err != nil {
		return err
	}
	return syscall.Mount(source, target, "", syscall.MS_BIND|syscall.MS_REC, "")
}

// makeReadOnly repeats the mount's restrictions, which a user namespace may not lift.
func makeReadOnly(path string) error {
	var now syscall.Statfs_t
	if err := syscall.Statfs(path, &now); err != nil {
		return err
	}
	kept := uintptr(now.Flags) & (syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC)
	return syscall.Mount("", path, "", syscall.MS_REMOUNT|syscall.MS_BIND|syscall.MS_RDONLY|kept, "")
}
