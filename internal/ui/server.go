// Package ui is the dashboard: a page, and the server that feeds it.
//
// The page is sent only the types of view.go, which hold no spec, and so no patch or
// secret. It builds its elements from text and never parses markup, which its content
// security policy enforces. The server acts with the user's own credentials, so it
// answers only on loopback, under a secret path, and to its own page.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

//go:embed web
var web embed.FS

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Source is where the dashboard's clusters come from.
type Source interface {
	// Follow watches one cluster, or with the zero Key the fleet, until ctx ends. It returns a
	// function that builds the page as it is now, and calls changed whenever that may differ.
	Follow(ctx context.Context, cluster Key, changed func()) func() Page
	// Explain says what set each field of a node's config.
	Explain(ctx context.Context, cluster Key, node string) (Origins, error)
}

// Server serves one Source.
type Server struct {
	listener net.Listener
	token    string
	routes   *http.ServeMux
}

// Listen takes HOST:PORT, and refuses any host but a loopback one.
func Listen(ctx context.Context, address string, source Source) (*Server, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil || !isLoopback(host) {
		return nil, fmt.Errorf("the dashboard acts with your credentials, so it listens only on loopback, as in 127.0.0.1:8765, and not on %q", address)
	}
	s := &Server{token: rand.Text(), routes: http.NewServeMux()}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(strings.Replace(host, "localhost", "127.0.0.1", 1), port)); err != nil {
		return nil, err
	}
	files, _ := fs.Sub(web, "web") // The name is valid.
	s.routes.Handle("GET /", http.FileServerFS(files))
	s.routes.Handle("GET /api/events", newStreams(source))
	s.routes.Handle("GET /api/clusters/{namespace}/{name}/origins", answer(func(r *http.Request, cluster Key) (Origins, error) {
		return source.Explain(r.Context(), cluster, r.FormValue("node"))
	}))
	if m, ok := source.(*Management); ok {
		m.addActions(s.routes)
	}
	return s, nil
}

// URL has the token, so whoever has it can act as the user.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/" + s.token + "/" }

// Serve returns when ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{Handler: s, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })() // That ends Serve.
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host) // A failure leaves one that is not.
	return host == "localhost" || address.IsLoopback()
}

// ServeHTTP takes any port in the Host, so that the page can be forwarded. The token is in
// the path and not in a cookie, which a browser would also send to every other port.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for name, value := range map[string]string{
		"Content-Security-Policy": contentPolicy, "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff",
		"Cross-Origin-Resource-Policy": "same-origin", "Cross-Origin-Opener-Policy": "same-origin", "Cache-Control": "no-store",
	} {
		w.Header().Set(name, value)
	}
	token, _, inside := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch origin := r.Header.Get("Origin"); {
	case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		http.Error(w, "The dashboard answers only to a loopback address.", http.StatusForbidden)
	case origin != "" && origin != "http://"+r.Host:
		http.Error(w, "The dashboard answers only to its own page.", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "Open the whole address that lemnos ui has printed. It changes each time that starts.", http.StatusUnauthorized)
	case !inside:
		http.Redirect(w, r, "/"+s.token+"/", http.StatusTemporaryRedirect)
	default:
		http.StripPrefix("/"+s.token, s.routes).ServeHTTP(w, r)
	}
}
