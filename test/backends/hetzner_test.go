package backends_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/hetznercloud/hcloud-go/v2/hcloud"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/backendtest"
	"lemnos.dev/lemnos/internal/backend/hetzner"
	"lemnos.dev/lemnos/internal/backend/vmkit"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
)

var cx33 = v1alpha1.MachineSource{Hetzner: &v1alpha1.HetznerSource{ServerType: "cx33"}}

func (s site) hetzner(t *testing.T, owner backend.Owner) backend.Backend {
	return must(hetzner.New(owner, *s.location.Hetzner, *s.location.Hetzner.Account, s.secret))(t)
}

func TestHetznerConforms(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Hetzner)
	at := s.location.Hetzner
	api := hcloud.NewClient(hcloud.WithEndpoint(at.Endpoint), hcloud.WithHTTPClient(must(vmkit.Client(at.Endpoint, at.CA))(t)), hcloud.WithToken(string(s.secret["token"])))
	rig := s.rig(cx33, func(t *testing.T, name string) func() bool {
		made, _, err := api.Server.Create(t.Context(), hcloud.ServerCreateOpts{
			Name: name, ServerType: &hcloud.ServerType{Name: "cx23"}, Image: &hcloud.Image{ID: must(strconv.ParseInt(at.Account.Images[0].ID, 10, 64))(t)},
		})
		ok(t, err)
		return func() bool {
			now, _, err := api.Server.GetByID(t.Context(), made.Server.ID)
			return err == nil && now != nil && len(now.Labels) == 0
		}
	})
	rig.New, rig.Capacity = s.hetzner, v1alpha1.Capacity{CPUs: 4, MemoryMiB: 8192, DiskGiB: 74}
	rig.Refusals = append(rig.Refusals,
		backendtest.Refusal{Name: "an unknown server type", Want: backend.ErrInvalid, Spoil: func(s *backend.Spec) { s.Source.Hetzner.ServerType = "cx1" }},
		backendtest.Refusal{Name: "user data that is too large only in base64", Want: backend.ErrInvalid, Spoil: func(s *backend.Spec) { s.UserData = noise(25 << 10) }})
	backendtest.Run(t, rig)
}

func TestHetznerIsAskedLittle(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Hetzner)
	b := s.hetzner(t, owner)
	wantRequests := func(after string, want cloud.Requests) {
		t.Helper()
		if got := s.Requests(t, cloud.Hetzner); got != want {
			t.Errorf("after %s: %+v, want %+v", after, got, want)
		}
	}
	wantRequests("New", cloud.Requests{})
	for n := range many {
		must(b.Create(t.Context(), s.spec(fmt.Sprint("w-", n), cx33)))(t)
	}
	wantRequests("the creates", cloud.Requests{All: many})
	must(b.List(t.Context()))(t)
	wantRequests("a list", cloud.Requests{All: many + 2})

	// The sandbox is full now.
	wantError(t, errOf(b.Create(t.Context(), s.spec("one-more", cx33))), backend.ErrNoCapacity)
	s.Fault(t, "hetzner", "rate-limit")
	wantError(t, errOf(b.Create(t.Context(), s.spec("one-more", cx33))), nil, (&backend.RateLimitError{Wait: 10 * time.Second}).Error())
	wantRequests("two refusals", cloud.Requests{All: many + 5, Throttled: 1})
}

func TestHetznerInATenantsProject(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Hetzner)
	tenant := s.TenantAccount(t, cloud.Hetzner)
	var account v1alpha1.HetznerAccount
	ok(t, json.Unmarshal(tenant.JSON, &account))
	secret := map[string][]byte{"token": []byte(tenant.Secret["token"] + "\n")}

	for _, private := range []bool{false, true} {
		account.Private = private
		b := must(hetzner.New(owner, *s.location.Hetzner, account, secret))(t)
		spec := s.spec("w-0", cx33)
		spec.UserData = bytes.Repeat([]byte("# far more than 32 KiB, until it is compressed\n"), 5000)
		if made := must(b.Create(t.Context(), spec))(t); made.Address.IsValid() {
			t.Errorf("before it is in the network, it is reached at %s", made.Address)
		}
		up := awaitMachine(t, b, isUp)
		if vm := s.vm(t, "w-0"); vm.Account != cloud.Tenant || vm.Address != up.Address.String() || !bytes.Equal(vm.UserData, spec.UserData) {
			t.Errorf("%+v is really in the project %s, at %s", up, vm.Account, vm.Address)
		}
		if others := must(s.hetzner(t, owner).List(t.Context()))(t); len(others) > 0 {
			t.Errorf("the administrator's project has %+v", others)
		}
		ok(t, b.Delete(t.Context(), "w-0"))
		eventually(t, func() error { return s.is(t, "w-0", "") })
	}
}

func TestHetznerAccountsThatAreWrong(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Hetzner)
	for name, tc := range map[string]struct {
		spoil func(*v1alpha1.HetznerAccount, map[string][]byte)
		want  error
	}{
		"no token":           {func(_ *v1alpha1.HetznerAccount, s map[string][]byte) { clear(s) }, backend.ErrCredentials},
		"a token of 2 lines": {func(_ *v1alpha1.HetznerAccount, s map[string][]byte) { s["token"] = []byte("a\nb") }, backend.ErrCredentials},
		"private only":       {func(a *v1alpha1.HetznerAccount, _ map[string][]byte) { a.Private = true }, backend.ErrInvalid},
		"unknown region":     {func(a *v1alpha1.HetznerAccount, _ map[string][]byte) { a.Region = "mars" }, backend.ErrInvalid},
		"unknown network":    {func(a *v1alpha1.HetznerAccount, _ map[string][]byte) { a.NetworkID = 7 }, backend.ErrInvalid},
		"an image by name":   {func(a *v1alpha1.HetznerAccount, _ map[string][]byte) { a.Images[1].ID = "debian-13" }, backend.ErrInvalid},
		"a deleted snapshot": {func(a *v1alpha1.HetznerAccount, _ map[string][]byte) { a.Images[1].ID = "7" }, backend.ErrNoImage},
	} {
		t.Run(name, func(t *testing.T) {
			account, secret := s.location.Hetzner.Account.DeepCopy(), map[string][]byte{"token": s.secret["token"]}
			tc.spoil(account, secret)
			b, err := hetzner.New(owner, *s.location.Hetzner, *account, secret)
			if err == nil {
				_, err = b.Create(t.Context(), s.spec("w-0", cx33))
			}
			wantError(t, err, tc.want)
		})
	}
	wantError(t, errOf(s.hetzner(t, owner).Capacity(t.Context(), v1alpha1.MachineSource{Hetzner: &v1alpha1.HetznerSource{ServerType: "cx1"}})), backend.ErrInvalid)
}

func TestAHetznerServerThatFailsJustGoes(t *testing.T) {
	t.Parallel()
	s := start(t, cloud.Hetzner)
	b := s.hetzner(t, owner)
	s.Fault(t, "hetzner", "create-fails")
	must(b.Create(t.Context(), s.spec("w-0", cx33)))(t)
	eventually(t, func() error { return s.is(t, "w-0", "") })
	wantError(t, errOf(b.Get(t.Context(), "w-0")), backend.ErrNotFound)
}
