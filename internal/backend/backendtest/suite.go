package backendtest

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
)

// patience is generous, since the computer may be busy with other tests.
const patience, pause = 90 * time.Second, 50 * time.Millisecond

// Run runs every case that the Rig has the means for, as subtests.
func Run(t *testing.T, rig Rig) {
	run := func(name string, applies bool, test func(*trial)) {
		if applies {
			t.Run(name, func(t *testing.T) {
				c := begin(t, rig)
				test(c)
				c.end()
			})
		}
	}
	has := func(fault Fault) bool { return rig.Faults[fault] != nil }

	run("a machine is made, found and deleted", true, lives)
	run("a name that no machine has", true, unknownNames)
	run("create is idempotent", true, createdAgain)
	run("create is idempotent concurrently", true, createdAtOnce)
	run("a machine is deleted as it starts", true, deletedEarly)
	run("another owner's machine is left alone", true, otherOwner)
	run("a machine made by hand is left alone", rig.MakeByHand != nil, madeByHand)
	run("a list has every page", true, manyMachines)
	run("a machine that is off", rig.Stop != nil, stopped)
	run("capacity", true, capacity)

	run(string(LoseCreateReply), has(LoseCreateReply), lostCreate)
	run(string(LoseDeleteReply), has(LoseDeleteReply), lostDelete)
	run(string(NoCapacity), has(NoCapacity), func(c *trial) { noRoom(c, NoCapacity, backend.ErrNoCapacity) })
	run(string(Quota), has(Quota), func(c *trial) { noRoom(c, Quota, backend.ErrQuota) })
	for _, fault := range []Fault{RateLimit, BadCredentials, Outage} {
		run(string(fault), has(fault), func(c *trial) { shutOut(c, fault) })
	}
	run(string(Echo), has(Echo), echoed)
	for _, refusal := range rig.Refusals {
		run(refusal.Name, true, func(c *trial) { refused(c, refusal) })
	}
}

// trial is one case. Its Backend is that of an owner with no machine.
type trial struct {
	*testing.T
	rig     Rig
	owner   backend.Owner
	backend backend.Backend
	// owners have their machines deleted at the end.
	owners []backend.Owner
	// secret is in all user data.
	secret string
}

func begin(t *testing.T, rig Rig) *trial {
	c := &trial{T: t, rig: rig, secret: rand.Text()}
	c.owner = c.newOwner()
	c.backend = c.fresh()
	return c
}

// end holds every case to leaving nothing.
func (c *trial) end() {
	for _, owner := range c.owners {
		b := c.rig.New(c.T, owner)
		for _, machine := range c.list(b) {
			c.must(b.Delete(c.Context(), machine.Name))
		}
	}
	c.awaitNothing()
}

func (c *trial) newOwner() backend.Owner {
	id := make([]byte, 16)
	_, _ = rand.Read(id) // it never fails
	// All have the same names, which decide nothing.
	owner := backend.Owner{ID: fmt.Sprintf("%x", id), Namespace: "team", Cluster: "prod"}
	c.owners = append(c.owners, owner)
	return owner
}

// fresh returns the owner's Backend as it is after a crash.
func (c *trial) fresh() backend.Backend { return c.rig.New(c.T, c.owner) }

// spec's user data is a Talos document that is not a whole config, so its machine stays in maintenance mode.
func (c *trial) spec(n int) backend.Spec {
	return backend.Spec{
		Name:  fmt.Sprintf("c%.6s-general-%d", c.owner.ID, n),
		Marks: backend.Marks{Pool: "general", Revision: "Rev_1.a"}, Source: *c.rig.Source.DeepCopy(), Image: c.rig.Image,
		UserData: fmt.Appendf(nil, "apiVersion: v1alpha1\nkind: KmsgLogConfig\nname: %s\nurl: tcp://127.0.0.1:1/\n", c.secret),
	}
}

// revised is a spec for the same name, as a later generation would have it.
func revised(spec backend.Spec) backend.Spec {
	spec.Revision, spec.UserData = "2", append(slices.Clone(spec.UserData), "# revised\n"...)
	return spec
}

func (c *trial) must(err error) {
	c.Helper()
	if c.discreet(err) != nil {
		c.Fatal(err)
	}
}

func (c *trial) want(err, kind error) {
	c.Helper()
	if !errors.Is(c.discreet(err), kind) {
		c.Fatalf("got the error %v, want %q", err, kind)
	}
}

// discreet fails the case if err holds a secret, and returns it.
func (c *trial) discreet(err error) error {
	c.Helper()
	if err == nil {
		return nil
	}
	text := fmt.Sprintf("%v %+v", err, err)
	// The last is how the base64 of any gzip begins.
	for _, secret := range append(slices.Clone(c.rig.Secrets), c.secret, base64.StdEncoding.EncodeToString(c.spec(0).UserData)[:24], "H4sI") {
		if strings.Contains(text, secret) {
			c.Errorf("an error holds the secret %q: %s", secret, text)
		}
	}
	return err
}

func (c *trial) create(b backend.Backend, spec backend.Spec) backend.Machine {
	c.Helper()
	machine, err := b.Create(c.Context(), spec)
	c.must(err)
	return machine
}

func (c *trial) get(b backend.Backend, name string) backend.Machine {
	c.Helper()
	machine, err := b.Get(c.Context(), name)
	c.must(err)
	return machine
}

func (c *trial) list(b backend.Backend) []backend.Machine {
	c.Helper()
	machines, err := b.List(c.Context())
	c.must(err)
	return machines
}

func (c *trial) wantNames(b backend.Backend, want ...string) {
	c.Helper()
	var got []string
	for _, machine := range c.list(b) {
		got = append(got, machine.Name)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		c.Fatalf("the list has %q, want %q", got, want)
	}
}

// eventually repeats check until it has no complaint.
func (c *trial) eventually(check func() (complaint string)) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), patience)
	defer cancel()
	for complaint := check(); complaint != ""; complaint = check() {
		select {
		case <-ctx.Done():
			c.Fatal(complaint)
		case <-time.After(pause):
		}
	}
}

// await returns the named machine once a list shows it as done.
func (c *trial) await(b backend.Backend, name string, done func(backend.Machine) bool) (found backend.Machine) {
	c.Helper()
	c.eventually(func() string {
		machines := c.list(b)
		i := slices.IndexFunc(machines, func(m backend.Machine) bool { return m.Name == name && done(m) })
		if i < 0 {
			return fmt.Sprintf("%s does not get there: the list has %+v", name, machines)
		}
		found = machines[i]
		return ""
	})
	return found
}

func isUp(m backend.Machine) bool { return m.State == v1alpha1.MachineRunning && m.Address.IsValid() }

// boot makes a machine, and returns it once it is up.
func (c *trial) boot(b backend.Backend, spec backend.Spec) backend.Machine {
	c.Helper()
	c.create(b, spec)
	return c.await(b, spec.Name, isUp)
}

func (c *trial) awaitGone(b backend.Backend, name string) {
	c.Helper()
	c.eventually(func() string {
		if slices.ContainsFunc(c.list(b), func(m backend.Machine) bool { return m.Name == name }) {
			return name + " does not go"
		}
		return ""
	})
	_, err := b.Get(c.Context(), name)
	c.want(err, backend.ErrNotFound)
}

func (c *trial) awaitNothing() {
	c.Helper()
	c.eventually(func() string {
		if remains := c.rig.Remains(c.T); len(remains) > 0 {
			return fmt.Sprintf("the site still has %q", remains)
		}
		return ""
	})
}

func (c *trial) wantSame(got, want backend.Machine) {
	c.Helper()
	if got != want {
		c.Fatalf("got the machine %+v, want %+v", got, want)
	}
}

func (c *trial) wantUserData(machine backend.Machine, spec backend.Spec) {
	c.Helper()
	if c.rig.UserData == nil {
		return
	}
	if got := c.rig.UserData(c.T, machine); !slices.Equal(got, spec.UserData) {
		c.Fatalf("%s has the user data %q, want %q", machine.Name, got, spec.UserData)
	}
}

// inject begins a fault, which ends with the case at the latest.
func (c *trial) inject(fault Fault) (heal func()) {
	heal = sync.OnceFunc(c.rig.Faults[fault](c.T))
	c.Cleanup(heal)
	return heal
}
