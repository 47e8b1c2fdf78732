package podrun

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// pod runs one Pod until it finishes, is stopped, or loses power.
type pod struct {
	node *Node
	// object is the Pod as first seen during this boot. It is never written to.
	object *corev1.Pod
	dir    string
	log    *slog.Logger
	state  live.Value[podState]

	// wanted ends when the pod is to stop. done is closed once it has.
	wanted  context.Context
	dismiss context.CancelFunc
	done    chan struct{}
}

type podState struct {
	address netip.Addr
	// containers are in the order of the spec.
	containers []corev1.ContainerStatus
	// killAt is zero until the pod is told to stop.
	killAt time.Time
	// shutDown is set if the node's shutdown was the first to tell it.
	shutDown bool
}

func (n *Node) newPod(object *corev1.Pod) *pod {
	p := &pod{
		node: n, object: object, done: make(chan struct{}),
		dir: filepath.Join(n.runtime.dir, podDir(object)), log: n.host.Log.With("pod", object.Namespace+"/"+object.Name),
	}
	p.wanted, p.dismiss = context.WithCancel(n.power)
	p.state.Update(func(s *podState) { s.containers = recoverStatuses(object) })
	return p
}

func podDir(pod *corev1.Pod) string { return pod.Namespace + "_" + pod.Name + "_" + string(pod.UID) }

func (p *pod) grace() time.Duration { return seconds(p.object.Spec.TerminationGracePeriodSeconds) }

// stop reports whether it is the first to ask. A later call can only shorten the grace.
func (p *pod) stop(grace time.Duration) (first bool) {
	killAt := time.Now().Add(max(grace, pace.LeastGrace))
	p.state.Update(func(s *podState) {
		if first = s.killAt.IsZero(); first || killAt.Before(s.killAt) {
			s.killAt = killAt
		}
	})
	p.dismiss()
	return first
}

func (p *pod) run() {
	defer p.node.notify()
	defer close(p.done)
	defer p.dismiss()
	defer func() { p.node.runtime.release(p.state.Get().address) }()

	volumes := newVolumes(p)
	var last string
	err := live.Retry(p.wanted, pace.Retry, func() error {
		err := p.prepare(volumes)
		if err != nil && p.wanted.Err() == nil && err.Error() != last {
			last = err.Error()
			p.log.Info("the pod cannot start yet", "error", err)
			for i := range p.object.Spec.Containers {
				p.update(i, func(c *corev1.ContainerStatus) { hold(c, containerCreating, last) })
			}
		}
		return err
	})
	if err == nil {
		stop := live.Go(p.wanted, volumes.keepFresh)
		var containers sync.WaitGroup
		for i, c := range p.object.Spec.Containers {
			if isReal(c) {
				containers.Go(func() { p.supervise(i) })
			} else {
				p.update(i, simulate)
			}
		}
		containers.Wait()
		stop()
	}
	// An emptyDir outlasts a power cut.
	if p.node.power.Err() == nil {
		_ = os.RemoveAll(volumes.dir) // the next sandbox clears what is left
	}
}

// prepare gives the pod its address and volumes.
func (p *pod) prepare(volumes *volumes) (err error) {
	if err := p.wanted.Err(); err != nil {
		return err
	}
	address := p.state.Get().address
	switch {
	case address.IsValid():
	case p.object.Spec.HostNetwork:
		address = p.node.kubelet.Get().Address
	default:
		if address, err = p.node.runtime.lease(p.wanted); err != nil {
			return err
		}
	}
	p.state.Update(func(s *podState) { s.address = address })
	if err := os.MkdirAll(filepath.Join(p.dir, "root"), 0o700); err != nil {
		return err
	}
	hosts := "127.0.0.1\tlocalhost\n" + address.String() + "\t" + p.hostname() + "\n"
	return errors.Join(os.WriteFile(filepath.Join(p.dir, "hosts"), []byte(hosts), 0o644), volumes.refresh(p.wanted))
}

// update changes the status of the container with index i.
func (p *pod) update(i int, change func(*corev1.ContainerStatus)) {
	p.state.Update(func(s *podState) {
		s.containers = slices.Clone(s.containers)
		change(&s.containers[i])
	})
	p.node.notify()
}
