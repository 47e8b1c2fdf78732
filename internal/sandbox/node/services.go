package node

import (
	"maps"
	"slices"
	"time"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/protobuf/types/known/timestamppb"
)

type serviceState = machine.ServiceStateEvent_Action

const (
	preparing = machine.ServiceStateEvent_PREPARING
	waiting   = machine.ServiceStateEvent_WAITING
	running   = machine.ServiceStateEvent_RUNNING
	finished  = machine.ServiceStateEvent_FINISHED
	failed    = machine.ServiceStateEvent_FAILED

	serviceHistory = 64
)

var stateNames = map[serviceState]string{preparing: "Preparing", waiting: "Waiting", running: "Running", finished: "Finished", failed: "Failed"}

type service struct {
	state  serviceState
	events []*machine.ServiceEvent
	// checked is zero until the first health check of this run.
	checked time.Time
	healthy bool
	problem string
}

func (s service) health() *machine.ServiceHealth {
	if s.checked.IsZero() {
		return &machine.ServiceHealth{Unknown: true}
	}
	return &machine.ServiceHealth{Healthy: s.healthy, LastMessage: s.problem, LastChange: timestamppb.New(s.checked)}
}

// setService moves a service to another state, where its health is unknown.
func (b *boot) setService(id string, to serviceState, message string) {
	b.record(id, message, func(s *service) { *s = service{state: to, events: s.events} })
}

// setHealth records the outcome of a health check, if it is news.
func (b *boot) setHealth(id string, problem error) {
	message, text := "Health check successful", ""
	if problem != nil {
		message, text = "Health check failed: "+problem.Error(), problem.Error()
	}
	if s := b.state.Get().services[id]; s.checked.IsZero() || s.healthy != (problem == nil) {
		b.record(id, message, func(s *service) { s.checked, s.healthy, s.problem = time.Now(), problem == nil, text })
	}
}

// setRunning starts a service that is healthy at once.
func (b *boot) setRunning(id string) {
	b.setService(id, running, "Started task "+id)
	b.setHealth(id, nil)
}

func (b *boot) setFinished(id string) { b.setService(id, finished, "Service finished successfully") }

func (b *boot) record(id, message string, change func(*service)) {
	b.log.Info("service "+id, "event", message)
	b.update(func(s *state) {
		svc := s.services[id]
		change(&svc)
		recent := svc.events[max(0, len(svc.events)-serviceHistory+1):]
		svc.events = append(slices.Clip(recent), &machine.ServiceEvent{Msg: message, State: stateNames[svc.state], Ts: timestamppb.Now()})

		services := map[string]service{}
		maps.Copy(services, s.services)
		services[id] = svc
		s.services = services
		b.events.Publish("", &machine.ServiceStateEvent{Service: id, Action: svc.state, Message: message, Health: svc.health()})
	})
}

// serviceProblems is the reason of the unmet condition "services".
func (s state) serviceProblems() (problems []string) {
	for _, id := range slices.Sorted(maps.Keys(s.services)) {
		if svc := s.services[id]; svc.state == running && !svc.healthy {
			problems = append(problems, id+" not healthy")
		}
	}
	required := []string{"apid", "machined", "kubelet"}
	if s.isControlPlane() {
		required = append(required, "etcd", "trustd")
	}
	for _, id := range required {
		if s.services[id].state != running {
			problems = append(problems, id+" not running")
		}
	}
	return problems
}
