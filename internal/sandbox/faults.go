package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"lemnos.dev/lemnos/internal/sandbox/apid"
	"lemnos.dev/lemnos/internal/sandbox/cloud"
	"lemnos.dev/lemnos/internal/sandbox/live"
	"lemnos.dev/lemnos/internal/sandbox/node"
)

// Fault is something that can be made to go wrong with a host.
type Fault struct {
	Name string
	// Argument is the placeholder of its one argument, or empty if it takes none.
	// It is in brackets if it may be left out.
	Argument string
	Summary  string

	inject func(s *Sandbox, m placed, argument string) error
}

// Faults returns every fault, in the order the manual lists them.
func Faults() []Fault {
	return []Fault{
		{"power-off", "", "cut the power", plain(func(m *node.Machine) { m.PowerOff() })},
		{"power-on", "", "start a host that is off, or a container that has exited", fallible((*node.Machine).PowerOn)},
		{"power-cycle", "", "cut the power and restore it", fallible((*node.Machine).PowerCycle)},
		{"blackhole", "", "drop all traffic, without closing connections", plain(func(m *node.Machine) { m.SetCut(true) })},
		{"stop-etcd", "", "crash etcd and hold it in Waiting", plain((*node.Machine).HoldEtcd)},
		{"never-promote", "", "keep the host's etcd member a learner", plain((*node.Machine).NeverPromote)},
		{"etcd-nospace", "[full]", "take the cluster's etcd over its quota, with free space or, if full, with data", exhaustEtcd},
		{"etcd-corrupt", "", "raise CORRUPT, which stops Kubernetes and snapshots in the whole cluster", fallible((*node.Machine).CorruptEtcd)},
		{"fill-etcd", "MIB", "grow the cluster's etcd database to about this size (full tier)", fillEtcd},
		{"truncate-snapshot", "", "end the next EtcdSnapshot cleanly half way", plain((*node.Machine).TruncateSnapshot)},
		{"discard-recovery", "", "acknowledge the next Bootstrap from a snapshot, then reboot without it", plain((*node.Machine).DiscardRecovery)},
		{"kubelet-refuses", "", "make the kubelet answer the API server with 401", plain((*node.Machine).RefuseAtKubelet)},
		{"lose-disk", "", "blank the system disk; the host returns in maintenance mode", fallible((*node.Machine).LoseDisk)},
		{"add-disk", "blank|data", "plug in another disk", addDisk},
		{"swap-disks", "", "reverse the disks' device names at the next boot", fallible((*node.Machine).SwapDisks)},
		{"change-uuid", "", "restart with a new hardware UUID", fallible((*node.Machine).ChangeUUID)},
		{"stranger", "", "once the host has moved, start a blank machine at its first address", (*Sandbox).addStranger},
		{"move-vip", "", "make the holder resign the VIP", fallible(func(m *node.Machine) error { return m.MoveVIP(false) })},
		{"blackhole-vip", "", "move the VIP, leaving its open connections hanging", fallible(func(m *node.Machine) error { return m.MoveVIP(true) })},
		{"install-fails", "", "fail the next upgrade's installer before it writes the other boot slot", plain((*node.Machine).FailInstall)},
		{"upgrade-fallback", "", "bring the next upgrade back on the old version", plain((*node.Machine).FallBack)},
		{"late-fallback", "", "bring the next upgrade up on the new version, never ready, and then fall back", plain((*node.Machine).FallBackLate)},
		{"cold-boot-hang", "", "hang every boot that goes through the firmware; kexec still works", plain((*node.Machine).HangColdBoots)},
		{"rename-links", "", "give the physical link another name from the next boot", fallible((*node.Machine).RenameLinks)},
		{"unready-on", "VERSION", "keep the Node from being Ready while the host runs this Talos", withArgument((*node.Machine).UnreadyOn)},
		{"secure-boot", "", "turn Secure Boot on, for good", fallible((*node.Machine).EnableSecureBoot)},
		{"extension", "NAME", "run an Image Factory build with this official extension", withArgument((*node.Machine).UseExtension)},
		{"missing-image", "TEXT", "fail pulls of images whose reference contains TEXT", hideImages},
		{"fail", "METHOD", "answer the next call with Unavailable, without effect", arm(node.Fail)},
		{"hang", "METHOD", "never answer the next call, without effect", arm(node.Hang)},
		{"leak-secrets", "METHOD", "fail the next call with an error that quotes the config", arm(node.LeakSecrets)},
		{"lose-reply", "METHOD", "serve the next call, and never answer it", arm(node.LoseReply)},
		{"vanish", "METHOD", "serve the next call, and blackhole the host before it answers", arm(node.Vanish)},
		{"stop-vm", "", "stop a VM through its cloud, so that it stays off", onGuest((*cloud.Guest).StopByHand)},
		{"delete-vm", "", "delete a VM through its cloud", onGuest((*cloud.Guest).DeleteByHand)},
		{killPod, "", "send SIGKILL to the process of the pod that ADDRESS names as NAMESPACE/POD", nil},
		{"heal", "", "end every lasting or waiting fault, and power on", fallible((*node.Machine).Heal)},
	}
}

// Fault injects the named fault into the host that has address now, a VIP
// included, or else into the one that started with it. For kill-pod, address
// is a pod's "namespace/name". For one of [cloud.Faults], it is a cloud's name.
func (s *Sandbox) Fault(address, name string, args ...string) error {
	if slices.Contains(cloud.Names(), cloud.Name(address)) {
		return s.faultCloud(cloud.Name(address), name, args)
	}
	faults := Faults()
	i := slices.IndexFunc(faults, func(f Fault) bool { return f.Name == name })
	if i < 0 {
		var names []string
		for _, f := range faults {
			names = append(names, f.Name)
		}
		return fmt.Errorf("unknown fault %q; choose from %s", name, strings.Join(names, ", "))
	}
	fault := faults[i]
	omitted := len(args) == 0 && strings.HasPrefix(fault.Argument, "[")
	if len(args) != len(strings.Fields(fault.Argument)) && !omitted {
		return fmt.Errorf("usage: %s", strings.TrimSpace(name+" "+fault.Argument))
	}
	if name == killPod {
		return s.killPod(address)
	}
	machine, err := s.find(address)
	if err != nil {
		return err
	}
	s.options.Log.Info("fault "+name, "host", address, "args", args)
	if err := fault.inject(s, machine, strings.Join(args, "")); err != nil {
		return fmt.Errorf("%s on %s: %w", name, address, err)
	}
	return nil
}

func (s *Sandbox) find(address string) (placed, error) {
	addr, _ := netip.ParseAddr(address) // no host has the zero address
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, matches := range []func(placed) bool{
		func(m placed) bool { return slices.Contains(m.Addresses(), addr) },
		func(m placed) bool { return m.LastAddress() == addr },
		func(m placed) bool { return m.lease == addr },
	} {
		if i := slices.IndexFunc(s.machines, matches); i >= 0 && addr.IsValid() {
			return s.machines[i], nil
		}
	}
	return placed{}, fmt.Errorf("no host of this sandbox has the address %q", address)
}

func plain(inject func(*node.Machine)) func(*Sandbox, placed, string) error {
	return fallible(func(m *node.Machine) error {
		inject(m)
		return nil
	})
}

func fallible(inject func(*node.Machine) error) func(*Sandbox, placed, string) error {
	return func(_ *Sandbox, m placed, _ string) error { return inject(m.Machine) }
}

func withArgument(inject func(*node.Machine, string) error) func(*Sandbox, placed, string) error {
	return func(_ *Sandbox, m placed, argument string) error { return inject(m.Machine, argument) }
}

func arm(mishap node.Mishap) func(*Sandbox, placed, string) error {
	return func(_ *Sandbox, m placed, method string) error {
		if !apid.IsMethod(method) {
			return fmt.Errorf("%q is not a Talos method such as Bootstrap", method)
		}
		m.Arm(method, mishap)
		return nil
	}
}

func addDisk(_ *Sandbox, m placed, content string) error {
	if content != "blank" && content != "data" {
		return errors.New("a disk is either blank or data")
	}
	return m.AddDisk(content == "data")
}

func exhaustEtcd(_ *Sandbox, m placed, how string) error {
	if how != "" && how != "full" {
		return fmt.Errorf("the only argument is full, not %q", how)
	}
	return m.ExhaustEtcd(how == "full")
}

func fillEtcd(_ *Sandbox, m placed, size string) error {
	const most = 1900 // a little under etcd's quota
	mib, err := strconv.Atoi(size)
	if err != nil || mib < 1 || mib > most {
		return fmt.Errorf("a size is 1 to %d MiB, not %q", most, size)
	}
	return m.FillEtcd(int64(mib) << 20)
}

func hideImages(_ *Sandbox, m placed, part string) error {
	m.HideImages(part)
	return nil
}

func (s *Sandbox) addStranger(m placed, _ string) error {
	stranger, _, err := s.addMachine(m.lease, nil)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops = append(s.stops, live.Go(context.Background(), func(ctx context.Context) {
		if m.AwaitMove(ctx) != nil {
			return
		}
		if err := stranger.PowerOn(); err != nil {
			s.options.Log.Error("the stranger did not start", "host", m.lease, "error", err)
		}
	}))
	return nil
}
