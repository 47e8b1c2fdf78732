// Command standin takes the place of lemnosd in the tests of pods. It lets them look
// around inside its container, over HTTP on the address in its first argument.
// "exit CODE" ends at once instead.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

func main() {
	if os.Args[1] == "exit" {
		code, _ := strconv.Atoi(os.Args[2])
		fmt.Fprintln(os.Stderr, "exiting with", code)
		os.Exit(code)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM)
	go func() {
		for range signals {
			fmt.Println("got SIGTERM")
			if !slices.Contains(os.Args, "stubborn") {
				os.Exit(0)
			}
		}
	}()

	var sick atomic.Bool
	http.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	answer("sicken", func(string) (any, error) { sick.Store(true); return "", nil })
	answer("args", func(string) (any, error) { return strings.Join(os.Args, " "), nil })
	answer("env", func(string) (any, error) { return strings.Join(os.Environ(), "\n"), nil })
	answer("self", func(string) (any, error) {
		name, err := os.Hostname()
		return fmt.Sprintf("%s uid=%d pid=%d", name, os.Getuid(), os.Getpid()), err
	})
	answer("read", func(path string) (any, error) { text, err := os.ReadFile(path); return string(text), err })
	answer("write", func(path string) (any, error) { return "written", os.WriteFile(path, []byte("kept"), 0o600) })
	answer("api", askAPI)
	if pem := os.Getenv("WEBHOOK_PEM"); pem != "" {
		serveWebhook(os.Getenv("POD_IP"), []byte(pem))
	}
	fmt.Println("serving")
	fmt.Println(http.ListenAndServe(os.Args[1], nil))
	os.Exit(1)
}

func answer(verb string, do func(path string) (any, error)) {
	http.HandleFunc("/"+verb+"/", func(w http.ResponseWriter, r *http.Request) {
		result, err := do(strings.TrimPrefix(r.URL.Path, "/"+verb))
		if err != nil {
			result = err
		}
		fmt.Fprint(w, result)
	})
}

// askAPI finds the API server as client-go does, which would take long to link.
func askAPI(path string) (any, error) {
	const account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	token, _ := os.ReadFile(account + "token")
	ca, _ := os.ReadFile(account + "ca.crt")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	req, err := http.NewRequest(http.MethodGet, "https://"+net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))+path, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+string(token))
	resp, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return resp.Status + " " + string(body), err
}
