package node

import (
	"context"
	"slices"

	"github.com/siderolabs/talos/pkg/machinery/api/machine"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"lemnos.dev/lemnos/internal/sandbox/apid"
	"lemnos.dev/lemnos/internal/sandbox/referee"
)

// Mishap is what happens to a call instead of a plain answer.
type Mishap int

// The mishaps. After LoseReply and Vanish the call has taken effect; after the
// others it has not.
const (
	// Fail answers Unavailable.
	Fail Mishap = iota
	// Hang never answers.
	Hang
	// LeakSecrets answers with an error that quotes a config, secrets and all.
	LeakSecrets
	// LoseReply serves the call and never answers.
	LoseReply
	// Vanish serves the call and cuts the machine's link before the answer.
	Vanish
)

// LeakMarker appears, as a token, in every error that LeakSecrets makes.
const LeakMarker = "sandbox-leaked-secret"

type armedCall struct {
	method string
	mishap Mishap
}

// Arm makes mishap befall the next call of method that this machine serves.
// Mishaps for one method take their turns.
func (m *Machine) Arm(method string, mishap Mishap) {
	m.update(func(s *state) { s.armed = append(slices.Clip(s.armed), armedCall{method, mishap}) })
}

// intercept records a call, and springs any mishap that waits for it.
func (b *boot) intercept(ctx context.Context, call apid.Call) error {
	s := b.state.Get()
	host := b.host(s)
	apply, _ := call.Request.(*machine.ApplyConfigurationRequest)
	b.site.Referee.Record(referee.Call{
		Host: host.Address, Machine: host.Machine, Service: call.Service, Method: call.Method,
		Write: apid.IsWrite(call.Method) && !apply.GetDryRun(), DryRun: apply.GetDryRun(),
	})

	mishap, armed := b.disarm(call.Method)
	if !armed {
		return call.Serve(true)
	}
	b.log.Info("a fault strikes", "method", call.Method)
	switch mishap {
	case Fail:
		return status.Error(codes.Unavailable, "the sandbox was told to fail this call")
	case LeakSecrets:
		return leak(s, apply.GetData())
	case Vanish:
		b.SetCut(true)
		_ = call.Serve(false) // nobody hears the outcome
	case LoseReply:
		// The first config ends the maintenance service, whose close must not be heard either.
		if apply != nil && !s.configured() {
			b.spec.Link.Strand(s.address())
		}
		_ = call.Serve(false) // nobody hears the outcome
	case Hang:
	}
	<-ctx.Done()
	return status.FromContextError(ctx.Err()).Err()
}

func (b *boot) disarm(method string) (mishap Mishap, armed bool) {
	matches := func(c armedCall) bool { return c.method == method }
	if !slices.ContainsFunc(b.state.Get().armed, matches) {
		return 0, false
	}
	b.update(func(s *state) {
		if i := slices.IndexFunc(s.armed, matches); i >= 0 {
			mishap, armed = s.armed[i].mishap, true
			s.armed = slices.Delete(slices.Clone(s.armed), i, i+1)
		}
	})
	return mishap, armed
}

// leak quotes the config that was sent, or else the active one.
func leak(s state, text []byte) error {
	if text == nil && s.config != nil {
		text, _ = s.config.Bytes() // a loaded config keeps its bytes
	}
	return status.Errorf(codes.InvalidArgument, "failed to process the config\ndiff:\n    token: %s\n%s", LeakMarker, text)
}
