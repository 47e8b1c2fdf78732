package podrun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"lemnos.dev/lemnos/internal/sandbox/container"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// supervise runs the container with index i for as long as its restart policy asks.
func (p *pod) supervise(i int) {
	// The first restart is immediate.
	var backOff time.Duration
	for p.wanted.Err() == nil {
		if last := p.state.Get().containers[i].State.Terminated; last != nil {
			policy := p.object.Spec.RestartPolicy
			if policy == corev1.RestartPolicyNever || policy == corev1.RestartPolicyOnFailure && last.ExitCode == 0 {
				return
			}
			if last.FinishedAt.Sub(last.StartedAt.Time) >= pace.CrashForgotten {
				backOff = 0
			}
			if backOff > 0 {
				message := fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", backOff, p.object.Spec.Containers[i].Name, p.object.Name)
				p.update(i, func(c *corev1.ContainerStatus) { hold(c, "CrashLoopBackOff", message) })
			}
			if live.Sleep(p.wanted, backOff) != nil {
				return
			}
			backOff = min(max(2*backOff, pace.CrashBackOff), pace.CrashBackOffLimit)
		}
		if p.awaitRelease(i) != nil {
			return
		}
		if spec, err := p.awaitSpec(i); err == nil {
			p.runOnce(i, spec)
		}
	}
}

// awaitSpec fails only if the pod is stopped first.
func (p *pod) awaitSpec(i int) (spec container.Spec, err error) {
	c := &p.object.Spec.Containers[i]
	err = live.Retry(p.wanted, pace.Retry, func() error {
		image, err := p.node.pull(c.Image)
		if err != nil {
			message := fmt.Sprintf("Back-off pulling image %q: %v", c.Image, err)
			p.update(i, func(c *corev1.ContainerStatus) { hold(c, "ImagePullBackOff", message) })
			return err
		}
		if spec, err = p.configure(c, image); err != nil {
			p.update(i, func(c *corev1.ContainerStatus) { hold(c, "CreateContainerConfigError", err.Error()) })
		}
		return err
	})
	return spec, cmp.Or(err, p.wanted.Err())
}

func (p *pod) runOnce(i int, spec container.Spec) {
	c := &p.object.Spec.Containers[i]
	log := p.log.With("container", c.Name)
	logPath := logFile(p.dir, c.Name, nextRun(p.state.Get().containers[i]))
	process, err := start(spec, logPath)
	p.update(i, begin)
	if err != nil {
		log.Error("the container did not start", "error", err)
		p.update(i, func(c *corev1.ContainerStatus) {
			end(c, corev1.ContainerStateTerminated{ExitCode: 128, Reason: "StartError", Message: err.Error()})
		})
		return
	}
	defer p.node.runtime.track(process, p.object, log)()
	// A hold that began during the start has not seen the process.
	if !p.mayRun(p.node.runtime.embargoes.Get()) {
		Process{process}.Kill()
	}

	unhealthy := make(chan struct{})
	stopProbes := live.Go(p.node.power, func(ctx context.Context) { p.probe(ctx, i, unhealthy) })
	select {
	case <-process.Exited():
	case <-unhealthy:
		p.terminate(process, time.Now().Add(max(p.grace(), pace.LeastGrace)))
	case <-p.wanted.Done():
		p.terminate(process, p.state.Get().killAt)
	}
	stopProbes()

	how := corev1.ContainerStateTerminated{ExitCode: int32(process.ExitCode()), Reason: "Completed"}
	if how.ExitCode != 0 {
		how.Reason = "Error"
	}
	how.Message = p.lastWords(c, logPath, how.ExitCode != 0)
	p.update(i, func(c *corev1.ContainerStatus) { end(c, how) })
}

func start(spec container.Spec, logPath string) (*container.Process, error) {
	output, err := os.OpenFile(logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	return container.Start(spec, output)
}

// terminate sends SIGTERM, and SIGKILL at killAt or at any earlier time that the pod
// is given meanwhile. A power cut gives no warning.
func (p *pod) terminate(process *container.Process, killAt time.Time) {
	defer Process{process}.Kill()
	if p.node.power.Err() != nil {
		return
	}
	process.Signal(syscall.SIGTERM)
	for {
		s, changed := p.state.Watch()
		if !s.killAt.IsZero() && s.killAt.Before(killAt) {
			killAt = s.killAt
		}
		select {
		case <-changed:
			continue
		case <-process.Exited():
		case <-time.After(time.Until(killAt)):
		case <-p.node.power.Done():
		}
		return
	}
}
