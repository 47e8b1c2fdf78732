package s3

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"testing"
)

// TestMain keeps the credential chain on this machine, whatever a test sets up.
// Every request that is not for the loopback interface goes to a proxy, which
// refuses it and fails the run.
func TestMain(m *testing.M) {
	var strayed atomic.Bool
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		strayed.Store(true)
		fmt.Fprintln(os.Stderr, "a test tried to reach", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	for name, value := range map[string]string{"HTTP_PROXY": proxy.URL, "HTTPS_PROXY": proxy.URL, "NO_PROXY": "localhost"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	code := m.Run()
	if proxy.Close(); strayed.Load() {
		code = 1
	}
	os.Exit(code)
}
