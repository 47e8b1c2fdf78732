package hetzner_test

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/cloud/hetzner"
)

func TestEachProjectHas3600RequestsAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		api, err := hetzner.New(cloud.NewHypervisor(cloud.Room{}), netip.Addr{})
		if err != nil {
			t.Fatal(err)
		}
		accounts, err := api.Accounts()
		if err != nil {
			t.Fatal(err)
		}
		ask := func(whose string, status, remaining int, reset time.Duration) {
			t.Helper()
			request, answer := httptest.NewRequest(http.MethodGet, "/v1/servers", nil), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+accounts[whose].Secret["token"])
			api.ServeHTTP(answer, request)
			if h := answer.Header(); answer.Code != status || h.Get("RateLimit-Remaining") != strconv.Itoa(remaining) ||
				h.Get("RateLimit-Reset") != strconv.FormatInt(time.Now().Add(reset).Unix(), 10) {
				t.Fatalf("got %d with %v, want %d with %d left and a reset in %s", answer.Code, h, status, remaining, reset)
			}
		}
		for spent := 1; spent <= 3600; spent++ {
			ask(cloud.Admin, http.StatusOK, 3600-spent, time.Duration(spent)*time.Second)
		}
		ask(cloud.Admin, http.StatusTooManyRequests, 0, time.Hour)
		ask(cloud.Tenant, http.StatusOK, 3599, time.Second)
		time.Sleep(time.Second)
		ask(cloud.Admin, http.StatusOK, 0, time.Hour)
		if got := api.Gate().Requests(); got != (cloud.Requests{All: 3603, Throttled: 1}) {
			t.Errorf("it has counted %+v", got)
		}
	})
}
