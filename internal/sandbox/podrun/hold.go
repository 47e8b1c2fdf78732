package podrun

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// embargo names the pods whose containers may not run.
type embargo struct {
	namespace string
	selector  labels.Selector
}

// Hold kills the processes of the pods that match, and starts none for such a pod until
// release is called. Meanwhile their containers show as crashing.
func (r *Runtime) Hold(namespace string, selector labels.Selector) (release func()) {
	e := &embargo{namespace, selector}
	r.embargoes.Update(func(all *[]*embargo) { *all = append(slices.Clip(*all), e) })
	var doomed []Process
	r.mu.Lock()
	for process, pod := range r.processes {
		if e.covers(pod) {
			doomed = append(doomed, Process{process})
		}
	}
	r.mu.Unlock()
	for _, process := range doomed {
		process.Kill()
	}
	return func() {
		r.embargoes.Update(func(all *[]*embargo) {
			*all = slices.DeleteFunc(slices.Clone(*all), func(other *embargo) bool { return other == e })
		})
	}
}

func (e *embargo) covers(pod *corev1.Pod) bool {
	return pod.Namespace == e.namespace && e.selector.Matches(labels.Set(pod.Labels))
}

func (p *pod) mayRun(embargoes []*embargo) bool {
	return !slices.ContainsFunc(embargoes, func(e *embargo) bool { return e.covers(p.object) })
}

// awaitRelease fails only if the pod is stopped first.
func (p *pod) awaitRelease(i int) error {
	embargoes := &p.node.runtime.embargoes
	if !p.mayRun(embargoes.Get()) {
		p.update(i, func(c *corev1.ContainerStatus) { hold(c, "CrashLoopBackOff", "the sandbox holds the container down") })
	}
	_, err := embargoes.Wait(p.wanted, p.mayRun)
	return err
}
