package backendtest

import (
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/sync/errgroup"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
)

// workers is how many calls the operator makes at once.
const workers = 8

func lives(c *trial) {
	spec := c.spec(0)
	c.wantNames(c.backend)
	made := c.create(c.backend, spec)
	if made.Name != spec.Name || made.Marks != spec.Marks || made.Failure != nil ||
		made.State != v1alpha1.MachineCreating && made.State != v1alpha1.MachineRunning {
		c.Fatalf("Create returned %+v", made)
	}
	up := c.await(c.backend, spec.Name, isUp)
	if up.Marks != spec.Marks || up.ProviderID == "" || up.ProviderID != made.ProviderID || up.Failure != nil {
		c.Fatalf("%+v became %+v", made, up)
	}
	c.wantUserData(up, spec)
	c.wantSame(c.get(c.backend, spec.Name), up)
	c.wantSame(c.get(c.fresh(), spec.Name), up)
	c.wantSame(c.await(c.fresh(), spec.Name, isUp), up)

	other := c.spec(1)
	other.Marks, other.UserData = backend.Marks{Pool: "controlplane"}, nil
	kept := c.boot(c.backend, other)
	if kept.Marks != other.Marks || kept.ProviderID == up.ProviderID || kept.Address == up.Address {
		c.Fatalf("beside %+v there is %+v", up, kept)
	}
	c.wantUserData(kept, other)

	c.must(c.backend.Delete(c.Context(), spec.Name))
	c.must(c.fresh().Delete(c.Context(), spec.Name))
	c.awaitGone(c.backend, spec.Name)
	c.must(c.backend.Delete(c.Context(), spec.Name))
	c.wantSame(c.get(c.backend, other.Name), kept)
}

// unknownNames includes names that would match a machine if they reached a query or a path unchecked.
func unknownNames(c *trial) {
	spec := c.spec(0)
	up := c.boot(c.backend, spec)
	for _, name := range []string{c.spec(1).Name, spec.Name[:len(spec.Name)-2], "", "..", "x/../" + spec.Name} {
		_, err := c.backend.Get(c.Context(), name)
		c.want(err, backend.ErrNotFound)
		c.must(c.backend.Delete(c.Context(), name))
	}
	c.wantSame(c.get(c.backend, spec.Name), up)
}

func createdAgain(c *trial) {
	spec := c.spec(0)
	made := c.create(c.backend, spec)
	if again := c.create(c.fresh(), revised(spec)); again.ProviderID != made.ProviderID || again.Marks != spec.Marks {
		c.Fatalf("%+v became %+v", made, again)
	}
	up := c.await(c.backend, spec.Name, isUp)
	c.wantSame(c.create(c.backend, spec), up)
	c.wantSame(c.create(c.fresh(), revised(spec)), up)
	for _, refusal := range c.rig.Refusals {
		spoiled := c.spec(0)
		if refusal.Spoil(&spoiled); spoiled.Name == spec.Name {
			c.wantSame(c.create(c.backend, spoiled), up)
		}
	}
	c.wantUserData(up, spec)
	c.wantNames(c.backend, spec.Name)
}

func createdAtOnce(c *trial) {
	spec, made := c.spec(0), make([]backend.Machine, workers)
	var calls errgroup.Group
	for i := range made {
		calls.Go(func() (err error) {
			made[i], err = c.backend.Create(c.Context(), spec)
			return err
		})
	}
	c.must(calls.Wait())
	if slices.ContainsFunc(made, func(m backend.Machine) bool { return m.ProviderID != made[0].ProviderID }) {
		c.Fatalf("one name became %+v", made)
	}
	c.wantUserData(c.await(c.backend, spec.Name, isUp), spec)
	c.wantNames(c.backend, spec.Name)
}

func deletedEarly(c *trial) {
	spec := c.spec(0)
	c.create(c.backend, spec)
	c.must(c.fresh().Delete(c.Context(), spec.Name))
	c.awaitGone(c.backend, spec.Name)
	c.awaitNothing()
	c.wantUserData(c.boot(c.backend, revised(spec)), revised(spec))
}

func otherOwner(c *trial) {
	spec, other := c.spec(0), c.rig.New(c.T, c.newOwner())
	theirs := c.boot(other, spec)
	c.keepsOff(spec.Name)
	mine, err := c.backend.Create(c.Context(), revised(spec))
	if c.rig.SharedNames {
		c.want(err, backend.ErrNameTaken)
		c.keepsOff(spec.Name)
	} else {
		if c.must(err); mine.ProviderID == theirs.ProviderID {
			c.Fatalf("two owners have %s", mine.ProviderID)
		}
		c.must(c.backend.Delete(c.Context(), spec.Name))
		c.awaitGone(c.backend, spec.Name)
	}
	c.wantSame(c.get(other, spec.Name), theirs)
	c.wantUserData(theirs, spec)
}

func madeByHand(c *trial) {
	spec := c.spec(0)
	intact := c.rig.MakeByHand(c.T, spec.Name)
	c.keepsOff(spec.Name)
	if c.rig.SharedNames {
		_, err := c.backend.Create(c.Context(), spec)
		c.want(err, backend.ErrNameTaken)
		c.keepsOff(spec.Name)
	}
	if !intact() {
		c.Fatal("the machine has been changed or deleted")
	}
}

// keepsOff checks that the owner has no machine, and deletes one of that name.
func (c *trial) keepsOff(name string) {
	c.Helper()
	c.wantNames(c.backend)
	_, err := c.backend.Get(c.Context(), name)
	c.want(err, backend.ErrNotFound)
	c.must(c.backend.Delete(c.Context(), name))
}

func manyMachines(c *trial) {
	var (
		calls errgroup.Group
		names []string
	)
	calls.SetLimit(workers)
	for n := range c.rig.Many {
		spec := c.spec(n)
		names = append(names, spec.Name)
		calls.Go(func() error {
			_, err := c.backend.Create(c.Context(), spec)
			return err
		})
	}
	c.must(calls.Wait())
	c.wantNames(c.backend, names...)
	b := c.fresh()
	c.eventually(func() string {
		addresses := map[netip.Addr]bool{}
		for _, machine := range c.list(b) {
			if isUp(machine) {
				addresses[machine.Address] = true
			}
		}
		if len(addresses) != len(names) {
			return fmt.Sprintf("%d machines run at %d addresses", len(names), len(addresses))
		}
		return ""
	})
}

func stopped(c *trial) {
	spec := c.spec(0)
	up := c.boot(c.backend, spec)
	c.rig.Stop(c.T, up)
	c.eventually(func() string {
		// A list may go by power states that are a little old.
		if machines := c.list(c.fresh()); len(machines) != 1 || machines[0].State != v1alpha1.MachineStopped {
			return fmt.Sprintf("the list has %+v", machines)
		}
		return ""
	})
	for _, machine := range []backend.Machine{c.get(c.backend, spec.Name), c.create(c.backend, spec)} {
		if machine.State != v1alpha1.MachineStopped || machine.ProviderID != up.ProviderID {
			c.Fatalf("%+v became %+v", up, machine)
		}
	}
}

func capacity(c *trial) {
	for range 2 {
		got, err := c.backend.Capacity(c.Context(), c.rig.Source)
		if c.must(err); got != c.rig.Capacity {
			c.Fatalf("got %+v, want %+v", got, c.rig.Capacity)
		}
	}
}
