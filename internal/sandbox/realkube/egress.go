package realkube

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"
	"net/netip"
	"sync"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/pace"
)

// egress is an HTTP CONNECT proxy. The API server's egress selector reaches it
// on a Unix socket, and clients that honor only HTTPS_PROXY reach it over TCP.
type egress struct {
	address netip.AddrPort
	socket  string
	server  *http.Server
	serving sync.WaitGroup
}

func startEgress(ctx context.Context, address netip.AddrPort, dial lan.DialFunc) (*egress, error) {
	// An abstract socket has no file to leave behind and no path to outgrow. Its name
	// is new each time, since a child that is being started may still hold the last one.
	e := &egress{address: address, socket: "@lemnos-sandbox-" + rand.Text()}
	tcp, err := lan.Loopback{}.Listen(ctx, address)
	if err != nil {
		return nil, err
	}
	unix, err := new(net.ListenConfig).Listen(ctx, "unix", e.socket)
	if err != nil {
		_ = tcp.Close()
		return nil, err
	}
	e.server = &http.Server{Handler: tunnel(dial), ReadHeaderTimeout: pace.KubeRequest}
	for _, ln := range []net.Listener{tcp, unix} {
		e.serving.Go(func() { _ = e.server.Serve(ln) }) // it returns only when closed
	}
	return e, nil
}

func (e *egress) close() {
	_ = e.server.Close()
	e.serving.Wait()
}

// environment is all that the programs get, so no proxy of the user's leaks in.
func (e *egress) environment() []string {
	proxy := "http://" + e.address.String()
	return []string{"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy}
}

func (e *egress) selectorConfig() string {
	connection := "{proxyProtocol: HTTPConnect, transport: {uds: {udsName: '" + e.socket + "'}}}"
	return `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- {name: cluster, connection: ` + connection + `}
- {name: controlplane, connection: ` + connection + "}\n"
}

func tunnel(dial lan.DialFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			http.Error(w, "the sandbox has no route off loopback", http.StatusBadGateway)
			return
		}
		far, err := dial(r.Context(), r.RequestURI)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			_ = far.Close()
			return
		}
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n") // Splice notices a dead client
		lan.Splice(near, far)
	}
}
