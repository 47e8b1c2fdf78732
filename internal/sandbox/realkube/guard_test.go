package realkube

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lemnos.dev/lemnos/internal/sandbox/lan"
	"lemnos.dev/lemnos/internal/sandbox/lan/lantest"
)

func TestTheProxyGoesNowhereOffLoopback(t *testing.T) {
	wire := &lantest.Wire{}
	proxy := tunnel(lan.New(wire).Dial)
	for target, method := range map[string]string{
		"10.96.0.10:443":          http.MethodConnect,
		"hook.default.svc:443":    http.MethodConnect,
		"http://example.invalid/": http.MethodGet,
	} {
		reply := httptest.NewRecorder()
		proxy(reply, httptest.NewRequest(method, target, nil))
		if reply.Code != http.StatusBadGateway {
			t.Errorf("%s %s: got status %d", method, target, reply.Code)
		}
	}
	if dialed := wire.Dialed(); len(dialed) > 0 {
		t.Errorf("the wire was asked for %v", dialed)
	}
}

func TestExtraArgsCannotLeadAProgramAway(t *testing.T) {
	cmd := &command{flags: map[string]string{"bind-address": "127.1.0.2", "enable-admission-plugins": "NodeRestriction"}}
	cmd.extend(map[string]string{
		"bind-address":             "0.0.0.0",
		"etcd-servers":             "https://etcd.invalid",
		"oidc-issuer-url":          "https://issuer.invalid",
		"authentication-config":    "auth.yaml",
		"audit-log-path":           "/var/log/audit",
		"master":                   "https://api.invalid",
		"enable-admission-plugins": "AlwaysPullImages,NodeRestriction",
		"event-ttl":                "2h",
		"runtime-config":           "api/all=true",
	})
	want := map[string]string{
		"bind-address":             "127.1.0.2",
		"enable-admission-plugins": "NodeRestriction,AlwaysPullImages",
		"event-ttl":                "2h",
		"runtime-config":           "api/all=true",
	}
	if diff := cmp.Diff(want, cmd.flags); diff != "" {
		t.Errorf("flags (-want +got):\n%s", diff)
	}
}
