package oci

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// unplugged stands where the network would be.
type unplugged struct{}

var errSent = errors.New("sent")

func (unplugged) RoundTrip(*http.Request) (*http.Response, error) { return nil, errSent }

func TestPlainHTTPStaysOnLoopback(t *testing.T) {
	for _, test := range []struct {
		server, address string
		sent            bool
	}{
		{"127.0.0.1:5000", "http://127.0.0.1:5000", true},
		{"127.8.0.2", "http://127.8.0.2", true},
		{"localhost:5000", "http://localhost:5000", true},
		{"[::1]:5000", "http://[::1]:5000", true},
		{"registry.example.com", "https://storage.example.com", true},
		{"registry.example.com", "http://registry.example.com", false},
		{"192.0.2.1:5000", "http://192.0.2.1:5000", false},
		{"127.0.0.1.example.com", "http://127.0.0.1.example.com", false},
		{"registry.example.com", "http://127.0.0.1", false},
		{"127.0.0.1:5000", "http://storage.example.com", false},
	} {
		transport := Transport(test.server).(encrypted)
		transport.next = unplugged{}
		_, err := transport.RoundTrip(httptest.NewRequest(http.MethodGet, test.address, nil)) //nolint:bodyclose // There is never a response.
		if errors.Is(err, errSent) != test.sent || !test.sent && !strings.Contains(err.Error(), "plain HTTP") {
			t.Errorf("%s for %s: %v", test.address, test.server, err)
		}
	}
}
