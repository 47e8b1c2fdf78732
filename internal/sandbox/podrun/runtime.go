// Package podrun is the part of a kubelet that really runs a pod.
//
// It runs each container whose command is [Command], from one program that stands
// for every image. The container gets what a kubelet would give it and nothing
// else: its environment, volumes, ServiceAccount, probes, restarts and signals.
// Whatever it needs of the API is read with the kubelet's own rights.
package podrun

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/container"
	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/live"
)

// Command is the path of the program in its image.
const Command = "/lemnosd"

// The last bytes of the addresses that pods get.
const firstAddress, lastAddress = 10, 254

// Runs reports whether pod has a container that really runs.
func Runs(pod *corev1.Pod) bool { return slices.ContainsFunc(pod.Spec.Containers, isReal) }

func isReal(c corev1.Container) bool { return len(c.Command) > 0 && c.Command[0] == Command }

// Runtime is what the nodes of one or more clusters share. Its methods are safe
// for concurrent use.
type Runtime struct {
	program, dir string
	control      *lan.Range
	embargoes    live.Value[[]*embargo]

	mu sync.Mutex
	// addresses is claimed for the first pod.
	addresses *lan.Range
	taken     map[netip.Addr]bool
	leases    int
	processes map[*container.Process]*corev1.Pod
}

// NewRuntime empties dir, and keeps the pods' volumes and logs there. An empty
// program is looked for beside the executable and then on PATH. control is the
// range whose backstage address is in the API servers' certificates.
func NewRuntime(program, dir string, control *lan.Range) (*Runtime, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.RemoveAll(dir); err != nil {
		return nil, fmt.Errorf("clear the pods of an earlier sandbox: %w", err)
	}
	if program != "" {
		program, err = filepath.Abs(program)
	}
	return &Runtime{program: program, dir: dir, control: control, taken: map[netip.Addr]bool{}, processes: map[*container.Process]*corev1.Pod{}}, err
}

// Close frees the pods' addresses. The caller has closed every Node.
func (r *Runtime) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.addresses != nil {
		r.addresses.Close()
	}
}

// ServiceAddress is the address at which pods find the API server, whose certificate must have it.
func (r *Runtime) ServiceAddress() netip.Addr { return r.control.Backstage().Addr() }

// Process is a running container.
type Process struct{ process *container.Process }

// PID returns the process ID, as seen from outside the pod.
func (p Process) PID() int { return p.process.PID() }

// Kill sends SIGKILL, and returns once the process is gone.
func (p Process) Kill() {
	p.process.Signal(syscall.SIGKILL)
	<-p.process.Exited()
}

// Find returns the one process that the runtimes have for the pod "namespace/name".
// A nil Runtime has none.
func Find(pod string, runtimes ...*Runtime) (Process, error) {
	var found []Process
	for _, r := range runtimes {
		if r == nil {
			continue
		}
		r.mu.Lock()
		for process, object := range r.processes {
			if object.Namespace+"/"+object.Name == pod && !hasEnded(process.Exited()) {
				found = append(found, Process{process})
			}
		}
		r.mu.Unlock()
	}
	switch len(found) {
	case 0:
		return Process{}, fmt.Errorf("no process runs for a pod %q; a pod is named NAMESPACE/NAME, and runs only if its command is %s", pod, Command)
	case 1:
		return found[0], nil
	default:
		return Process{}, fmt.Errorf("%d processes run for pods called %s", len(found), pod)
	}
}

func (r *Runtime) track(process *container.Process, pod *corev1.Pod, log *slog.Logger) (forget func()) {
	log.Info("container started", "pid", process.PID())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.processes[process] = pod
	return func() {
		log.Info("container ended", "code", process.ExitCode())
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.processes, process)
	}
}

// lease hands out addresses in turn, so that a new pod is not taken for the last one.
func (r *Runtime) lease(ctx context.Context) (address netip.Addr, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.addresses == nil {
		if r.addresses, err = lan.ClaimRange(ctx, lan.Loopback{}, 1); err != nil {
			return netip.Addr{}, err
		}
	}
	const size = lastAddress - firstAddress + 1
	for range size {
		address = r.addresses.Addr(0, byte(firstAddress+r.leases%size))
		if r.leases++; !r.taken[address] {
			r.taken[address] = true
			return address, nil
		}
	}
	return netip.Addr{}, errors.New("no pod address is free")
}

func (r *Runtime) release(address netip.Addr) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.taken, address)
}

func hasEnded(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
