package node

import (
	"context"
	"slices"
	"sync"

	"github.com/siderolabs/talos/pkg/machinery/api/common"
	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"github.com/siderolabs/talos/pkg/machinery/resources/runtime"
)

// sequence is a long operation that runs after its call has returned.
type sequence struct {
	name  string
	actor string
	stage runtime.MachineStage
	// interrupts names the sequences that this one may cancel. If another one
	// runs, this one is dropped without a word to its caller.
	interrupts []string
	phases     []phase
	// outcome ends the boot once the phases are done, unless it is nil. A failed
	// phase always reboots.
	outcome error
}

var anySequence = []string{"boot", "reboot", "reset", "shutdown", "stageUpgrade", "upgrade"}

type phase struct {
	name, task string
	run        func(context.Context) error
}

// sequencer lets one sequence run at a time.
type sequencer struct {
	mu     sync.Mutex
	name   string
	cancel context.CancelFunc
	done   chan struct{}
}

func (b *boot) launch(seq sequence) {
	q := &b.sequencer
	q.mu.Lock()
	defer q.mu.Unlock()
	previous := q.done
	if previous != nil {
		select {
		case <-previous:
		default:
			if !slices.Contains(seq.interrupts, q.name) {
				b.events.Publish("", failure(seq, common.Code_LOCKED, "sequence not started: locked"))
				return
			}
		}
		q.cancel()
	}

	ctx, cancel := context.WithCancel(b.ctx)
	done := make(chan struct{})
	q.name, q.cancel, q.done = seq.name, cancel, done
	b.tasks.Go(func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		b.runSequence(ctx, seq)
	})
}

func (b *boot) runSequence(ctx context.Context, seq sequence) {
	b.log.Info("sequence " + seq.name)
	b.events.Publish(seq.actor, &machine.SequenceEvent{Sequence: seq.name, Action: machine.SequenceEvent_START})
	b.update(func(s *state) { s.stage = seq.stage })
	var err error
	for _, p := range seq.phases {
		b.events.Publish(seq.actor, &machine.PhaseEvent{Phase: p.name, Action: machine.PhaseEvent_START})
		b.events.Publish(seq.actor, &machine.TaskEvent{Task: p.task, Action: machine.TaskEvent_START})
		err = p.run(ctx)
		b.events.Publish(seq.actor, &machine.TaskEvent{Task: p.task, Action: machine.TaskEvent_STOP})
		b.events.Publish(seq.actor, &machine.PhaseEvent{Phase: p.name, Action: machine.PhaseEvent_STOP})
		if err != nil || ctx.Err() != nil {
			break
		}
	}
	b.events.Publish(seq.actor, &machine.SequenceEvent{Sequence: seq.name, Action: machine.SequenceEvent_STOP})

	switch {
	case ctx.Err() != nil:
		b.events.Publish(seq.actor, failure(seq, common.Code_CANCELED, "sequence failed: context canceled"))
	case err != nil:
		b.log.Error("sequence "+seq.name+" failed", "error", err)
		b.events.Publish(seq.actor, failure(seq, common.Code_FATAL, "sequence failed: "+err.Error()))
		b.judgeQuorum(seq.name, false)
		_ = b.stopAPI(ctx) // the machine goes down either way
		b.crash()
	case seq.outcome != nil:
		b.end(seq.outcome)
	}
}

func failure(seq sequence, code common.Code, message string) *machine.SequenceEvent {
	return &machine.SequenceEvent{Sequence: seq.name, Action: machine.SequenceEvent_NOOP, Error: &common.Error{Code: code, Message: message}}
}
