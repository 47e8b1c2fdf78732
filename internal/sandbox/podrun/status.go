package podrun

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const containerCreating = "ContainerCreating"

// now has the API's precision, so that a status equals its stored copy.
func now() metav1.Time { return metav1.Now().Rfc3339Copy() }

// recoverStatuses returns what a node finds of a pod's containers when it first
// sees the pod. One that ran before is the victim of a power cut.
func recoverStatuses(pod *corev1.Pod) (statuses []corev1.ContainerStatus) {
	for _, c := range pod.Spec.Containers {
		status := corev1.ContainerStatus{Name: c.Name, Image: c.Image}
		if i := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.Name == c.Name }); i >= 0 {
			status = pod.Status.ContainerStatuses[i]
		}
		switch {
		case status.State.Running != nil:
			end(&status, corev1.ContainerStateTerminated{ExitCode: 255, Reason: "Unknown"})
		case status.State.Terminated == nil:
			hold(&status, containerCreating, "")
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// enter moves a container to a state, and remembers a run that has ended.
func enter(c *corev1.ContainerStatus, state corev1.ContainerState) {
	if c.State.Terminated != nil {
		c.LastTerminationState = c.State
	}
	c.State, c.Ready, c.Started = state, false, new(false)
}

func hold(c *corev1.ContainerStatus, reason, message string) {
	enter(c, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}})
}

// nextRun returns the restart count that the container's next run has.
func nextRun(c corev1.ContainerStatus) int32 {
	if c.State.Terminated != nil || c.LastTerminationState.Terminated != nil {
		return c.RestartCount + 1
	}
	return 0
}

func begin(c *corev1.ContainerStatus) {
	c.RestartCount = nextRun(*c)
	enter(c, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now()}})
}

func end(c *corev1.ContainerStatus, how corev1.ContainerStateTerminated) {
	if how.FinishedAt = now(); c.State.Running != nil {
		how.StartedAt = c.State.Running.StartedAt
	}
	c.State, c.Ready, c.Started = corev1.ContainerState{Terminated: &how}, false, new(false)
}

func simulate(c *corev1.ContainerStatus) {
	begin(c)
	c.Ready, c.Started = true, new(true)
}

// settle gives a container of a pod that is over its final state.
func settle(c *corev1.ContainerStatus) {
	switch {
	case c.State.Running != nil: // a simulated one
		end(c, corev1.ContainerStateTerminated{Reason: "Completed"})
	case c.State.Terminated != nil:
	case c.LastTerminationState.Terminated != nil:
		c.State, c.LastTerminationState = c.LastTerminationState, corev1.ContainerState{}
	default:
		c.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: 137, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
		}}
	}
}

// describe writes the kubelet's part of a Pod's status.
func (p *pod) describe(object *corev1.Pod) {
	// A power cut ends the processes, but leaves no time to say so.
	over := hasEnded(p.done)
	s, status := p.state.Get(), &object.Status
	if p.node.power.Err() != nil {
		return
	}
	host := p.node.kubelet.Get().Address.String()
	status.HostIP, status.HostIPs = host, []corev1.HostIP{{IP: host}}
	if s.address.IsValid() {
		status.PodIP, status.PodIPs = s.address.String(), []corev1.PodIP{{IP: s.address.String()}}
	}
	if status.StartTime == nil {
		status.StartTime = new(now())
	}
	status.ContainerStatuses = slices.Clone(s.containers)
	if over {
		for i := range status.ContainerStatuses {
			settle(&status.ContainerStatuses[i])
		}
	}
	status.Phase = phase(status.ContainerStatuses, over)

	ready, reason := true, ""
	if slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready }) {
		ready, reason = false, "ContainersNotReady"
	}
	setCondition(status, corev1.PodInitialized, true, "")
	setCondition(status, corev1.ContainersReady, ready, reason)
	setCondition(status, corev1.PodReady, ready, reason)
	if over && s.shutDown {
		status.Reason, status.Message = "Terminated", "Pod was terminated in response to imminent node shutdown."
		setCondition(status, corev1.DisruptionTarget, true, corev1.PodReasonTerminationByKubelet)
	}
}

func phase(containers []corev1.ContainerStatus, over bool) corev1.PodPhase {
	switch {
	case over && slices.ContainsFunc(containers, func(c corev1.ContainerStatus) bool { return c.State.Terminated.ExitCode != 0 }):
		return corev1.PodFailed
	case over:
		return corev1.PodSucceeded
	case slices.ContainsFunc(containers, func(c corev1.ContainerStatus) bool { return c.State.Waiting != nil && nextRun(c) == 0 }):
		return corev1.PodPending
	default:
		return corev1.PodRunning
	}
}

func setCondition(status *corev1.PodStatus, kind corev1.PodConditionType, holds bool, reason string) {
	want := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, Reason: reason, LastTransitionTime: now()}
	if holds {
		want.Status = corev1.ConditionTrue
	}
	switch i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); {
	case i < 0:
		status.Conditions = append(status.Conditions, want)
	case status.Conditions[i].Status != want.Status:
		status.Conditions[i] = want
	}
}
