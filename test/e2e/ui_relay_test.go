package e2e

import (
	"io"
	"net"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// relay passes TCP connections on to a server, and keeps what that answers.
type relay struct {
	address string

	mu      sync.Mutex
	cut     bool
	open    []net.Conn
	answers []*process
}

func newRelay(t testing.TB, server string) *relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &relay{address: listener.Addr().String()}
	t.Cleanup(func() {
		listener.Close()
		r.setCut(true)
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.pass(client, server)
		}
	}()
	return r
}

func (r *relay) pass(client net.Conn, address string) {
	defer client.Close()
	answer := &process{}
	r.mu.Lock()
	cut := r.cut
	r.open, r.answers = append(r.open, client), append(r.answers, answer)
	r.mu.Unlock()
	if cut {
		return
	}
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	// Whichever side ends, the other is closed.
	go func() {
		_, _ = io.Copy(server, client)
		server.Close()
	}()
	_, _ = io.Copy(client, io.TeeReader(server, answer))
}

// setCut ends every connection, and while cut is set each new one too.
func (r *relay) setCut(cut bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.open {
		c.Close()
	}
	r.cut, r.open = cut, nil
}

// heard returns all answers so far, without the marks between HTTP's chunks, which could split a word.
func (r *relay) heard() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var all strings.Builder
	for _, answer := range r.answers {
		all.WriteString(answer.progress())
	}
	return regexp.MustCompile("\r\n[0-9a-f]+\r\n").ReplaceAllString(all.String(), "")
}
