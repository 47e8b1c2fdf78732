package apid

import (
	"context"
	"path"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// Services are those of the machine itself, which apid calls without a second hop.
type Services map[string]service

type service struct {
	description    *grpc.ServiceDesc
	implementation any
}

// RegisterService implements [grpc.ServiceRegistrar].
func (s Services) RegisterService(description *grpc.ServiceDesc, implementation any) {
	s[description.ServiceName] = service{description, implementation}
}

// serveHere runs a call on this machine, with the roles of its caller.
func (s *Server) serveHere(fullMethod string, stream grpc.ServerStream) error {
	call := Call{Service: path.Base(path.Dir(fullMethod)), Method: path.Base(fullMethod)}
	target, known := s.Machine[call.Service]
	if !known {
		return status.Errorf(codes.Unimplemented, "unknown service %v", call.Service)
	}
	ctx := metadata.NewIncomingContext(stream.Context(), metadata.MD{roleKey: callerRoles(stream.Context())})
	run := func(request any, serve func(reply bool) error) error {
		call.Request = request
		call.Serve = func(reply bool) error {
			if err := authorize(ctx, call.Method); err != nil {
				return err
			}
			return serve(reply)
		}
		return s.config.Intercept(ctx, call)
	}

	for _, method := range target.description.Methods {
		if method.MethodName != call.Method {
			continue
		}
		resp, err := method.Handler(target.implementation, ctx, stream.RecvMsg,
			func(ctx context.Context, req any, _ *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (resp any, err error) {
				err = run(req, func(bool) (err error) {
					resp, err = handler(ctx, req)
					return err
				})
				return resp, err
			})
		if err != nil {
			return err
		}
		return stream.SendMsg(resp)
	}
	for _, method := range target.description.Streams {
		if method.StreamName == call.Method {
			return run(nil, func(reply bool) error {
				return method.Handler(target.implementation, mutedUnless(reply, localStream{stream, ctx}))
			})
		}
	}
	return status.Errorf(codes.Unimplemented, "unknown method %v for service %v", call.Method, call.Service)
}

type localStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s localStream) Context() context.Context { return s.ctx }
