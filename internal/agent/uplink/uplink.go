// Package uplink keeps an agent's stream to the hub. It dials again for as long as it
// runs, and each new stream begins with the latest report and the unacknowledged events.
package uplink

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/proto"

	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/agent/spool"
	"lemnos.dev/lemnos/internal/agent/wire"
	"lemnos.dev/lemnos/internal/signing"
)

// The wait before the next dial doubles between these. The upper one is short, since a
// Service also leads to replicas that do not lead, and those refuse.
const leastWait, mostWait = 500 * time.Millisecond, 5 * time.Second

// Options connect an Uplink to the rest of an agent.
type Options struct {
	// Enrolment and Hello are called for each stream.
	Enrolment func() (protocol.Enrolment, error)
	Hello     func() *wire.Hello
	// Receive is given documents that have not been verified. It must not block.
	Receive func(signing.Document)
	Spool   *spool.Spool
	Log     *slog.Logger
}

// Uplink is safe for concurrent use.
type Uplink struct {
	Options

	report   atomic.Pointer[wire.Report]
	reported chan struct{}
}

// New dials nothing yet.
func New(o Options) *Uplink { return &Uplink{Options: o, reported: make(chan struct{}, 1)} }

// Report has a report sent, unless it is the same as the last. The caller must not change it.
func (u *Uplink) Report(r *wire.Report) {
	if !proto.Equal(u.report.Swap(r), r) {
		select {
		case u.reported <- struct{}{}:
		default:
		}
	}
}

// Run returns when ctx ends.
func (u *Uplink) Run(ctx context.Context) {
	for wait, said := leastWait, ""; ; wait = min(2*wait, mostWait) {
		began := time.Now()
		err := u.connect(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > protocol.Heartbeat {
			wait, said = leastWait, ""
		}
		if err.Error() != said {
			said = err.Error()
			u.Log.Warn("no stream to management; trying again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait/2 + rand.N(wait/2)):
		}
	}
}

// connect returns why the stream has ended.
func (u *Uplink) connect(ctx context.Context) error {
	enrolment, err := u.Enrolment()
	if err != nil {
		return err
	}
	conn, err := Dial(enrolment)
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	silence := time.AfterFunc(protocol.Silence, func() { end(errors.New("the hub has fallen silent")) })
	defer silence.Stop()
	stream, err := wire.NewHubClient(conn).Connect(ctx)
	if err != nil {
		return err
	}

	acks, sending := make(chan int64, 1), make(chan struct{})
	go func() {
		defer close(sending)
		// Why a Send has failed is for Recv to say.
		if err := u.send(ctx, stream, acks); errors.Is(err, errSpool) {
			end(err)
		}
	}()
	for first := true; ; first = false {
		down, err := stream.Recv()
		if err != nil {
			end(err)
			<-sending
			return context.Cause(ctx)
		}
		if silence.Reset(protocol.Silence); first {
			u.Log.Info("connected to management", "address", enrolment.Address)
		}
		switch body := down.GetBody().(type) {
		case *wire.Down_Document:
			u.Receive(protocol.FromWire(body.Document))
		case *wire.Down_Ack:
			select {
			case acks <- body.Ack.GetSequence():
			default:
			}
		}
	}
}

// Dial returns a connection to the hub, which is made by its first stream.
func Dial(e protocol.Enrolment) (*grpc.ClientConn, error) {
	config, err := e.TLS()
	if err != nil {
		return nil, err
	}
	return grpc.NewClient("passthrough:///"+e.Address, grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(protocol.MaxDown)))
}

var errSpool = errors.New("the spool has failed")

func (u *Uplink) send(ctx context.Context, stream wire.Hub_ConnectClient, acks <-chan int64) error {
	heartbeat := time.NewTicker(protocol.Heartbeat)
	defer heartbeat.Stop()
	var (
		sent     *wire.Report
		inFlight bool
	)
	err := stream.Send(&wire.Up{Body: &wire.Up_Hello{Hello: u.Hello()}})
	for err == nil {
		if report := u.report.Load(); !proto.Equal(report, sent) {
			sent, err = report, stream.Send(&wire.Up{Body: &wire.Up_Report{Report: report}})
			continue
		}
		if events := u.Spool.Next(); events != nil && !inFlight {
			inFlight, err = true, stream.Send(&wire.Up{Body: &wire.Up_Events{Events: events}})
			continue
		}
		select {
		case <-ctx.Done():
			return nil
		case <-u.reported:
		case <-u.Spool.Added():
		case <-heartbeat.C:
			err = stream.Send(&wire.Up{Body: &wire.Up_Heartbeat{Heartbeat: &wire.Heartbeat{}}})
		case sequence := <-acks:
			if err := u.Spool.Acknowledge(sequence); err != nil {
				return errors.Join(errSpool, err)
			}
			inFlight = false
		}
	}
	return err
}
