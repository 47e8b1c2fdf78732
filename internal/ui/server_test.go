package ui_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"lemnos.dev/lemnos/internal/ui"
)

// oneCluster is a Source that cannot act.
type oneCluster struct{}

func (oneCluster) Follow(context.Context, ui.Key, func()) func() ui.Page {
	return func() ui.Page { return ui.Page{Fleet: []ui.Summary{{Key: ui.Key{Namespace: "team", Name: "prod"}}}} }
}

func (oneCluster) Explain(context.Context, ui.Key, string) (ui.Origins, error) {
	return ui.Origins{}, nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve returns the address that the user is given.
func serve(t *testing.T, source ui.Source) string {
	t.Helper()
	server, err := ui.Listen(t.Context(), "127.0.0.1:0", source)
	check(t, err)
	ended := make(chan error)
	go func() { ended <- server.Serve(t.Context()) }()
	t.Cleanup(func() { check(t, <-ended) })
	return server.URL()
}

type reply struct {
	code   int
	header http.Header
	body   string
}

// send follows no redirect, and of a stream reads nothing.
func send(t *testing.T, method, address string, headers map[string]string, body string) reply {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	check(t, err)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = headers["Host"]
	response, err := http.DefaultTransport.RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	var text []byte
	if response.Header.Get("Content-Type") != "text/event-stream" {
		text, err = io.ReadAll(response.Body)
		check(t, err)
	}
	return reply{response.StatusCode, response.Header, string(text)}
}

func TestOnlyItsOwnPageIsAnswered(t *testing.T) {
	printed, err := url.Parse(serve(t, oneCluster{}))
	check(t, err)
	other, err := url.Parse(serve(t, oneCluster{}))
	check(t, err)
	origin, token := "http://"+printed.Host, strings.Trim(printed.Path, "/")

	for _, c := range []struct {
		name, prefix string
		headers      map[string]string
		want         int
	}{
		{"the printed address", printed.Path, nil, http.StatusOK},
		{"its own Origin", printed.Path, map[string]string{"Origin": origin}, http.StatusOK},
		{"a forwarded port", printed.Path, map[string]string{"Host": "localhost:9000", "Origin": "http://localhost:9000"}, http.StatusOK},
		{"no token", "/", nil, http.StatusUnauthorized},
		{"an empty token", "//", nil, http.StatusUnauthorized},
		{"the token of another start", other.Path, nil, http.StatusUnauthorized},
		{"a part of the token", "/" + token[:len(token)-1] + "/", nil, http.StatusUnauthorized},
		{"more than the token", "/" + token + "A/", nil, http.StatusUnauthorized},
		{"a foreign Host", printed.Path, map[string]string{"Host": "foreign.example"}, http.StatusForbidden},
		{"a Host that only begins like loopback", printed.Path, map[string]string{"Host": "127.0.0.1.foreign.example"}, http.StatusForbidden},
		{"a foreign Host with its own Origin", printed.Path, map[string]string{"Host": "foreign.example", "Origin": "http://foreign.example"}, http.StatusForbidden},
		{"a foreign Origin", printed.Path, map[string]string{"Origin": "https://foreign.example"}, http.StatusForbidden},
		{"the Origin of another port", printed.Path, map[string]string{"Origin": "http://" + other.Host}, http.StatusForbidden},
		{"an opaque Origin", printed.Path, map[string]string{"Origin": "null"}, http.StatusForbidden},
	} {
		t.Run(c.name, func(t *testing.T) {
			for _, path := range []string{"", "app.js", "api/events", "api/clusters/team/prod/origins"} {
				got := send(t, http.MethodGet, origin+c.prefix+path, c.headers, "")
				if got.code != c.want || strings.Contains(got.body, token) {
					t.Errorf("%q: %d %.100s, want %d and no token", path, got.code, got.body, c.want)
				}
				if !strings.Contains(got.header.Get("Content-Security-Policy"), "default-src 'none'") || got.header.Get("Access-Control-Allow-Origin") != "" {
					t.Errorf("%q has the headers %v", path, got.header)
				}
			}
		})
	}
}

func TestAnAddressWithoutItsLastSlashLeadsToThePage(t *testing.T) {
	address := serve(t, oneCluster{})
	got := send(t, http.MethodGet, strings.TrimSuffix(address, "/"), nil, "")
	if to := got.header.Get("Location"); got.code != http.StatusTemporaryRedirect || len(to) < 2 || !strings.HasSuffix(address, to) {
		t.Errorf("got %+v", got)
	}
}

func TestItListensOnlyOnLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "localhost.invalid:0", "127.0.0.1", ""} {
		if _, err := ui.Listen(t.Context(), address, oneCluster{}); err == nil || !strings.Contains(err.Error(), "only on loopback") {
			t.Errorf("%q: %v", address, err)
		}
	}
}

func TestOnlyAManagementClusterHasActions(t *testing.T) {
	if got := send(t, http.MethodPost, serve(t, oneCluster{})+"api/clusters/team/prod/suspend", asJSON, `{"suspend": true}`); got.code != http.StatusMethodNotAllowed {
		t.Errorf("got %+v", got)
	}
}
