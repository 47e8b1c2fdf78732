package plan

import (
	"cmp"
	"path"
	"regexp"
	"slices"

	"lemnos.dev/lemnos/internal/engine/call"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/version"
)

// Loan is a server that is lent to Cluster API, which supplies its config, drains it
// and sees to etcd. Its methods hold each call to the same rules as a step's.
type Loan struct {
	Name         string
	ControlPlane bool
	Machine      *facts.Machine
	// Peers are the cluster's other control planes.
	Peers []*facts.Machine
	// Formed is set if the cluster is known to have had etcd.
	Formed bool
	Config *machineconfig.Config
	// WipeDisk lets Talos be installed over data.
	WipeDisk bool
}

func (l Loan) view() (*view, *node) {
	v := &view{Planner: &Planner{cluster: &cluster.Cluster{}}, facts: &facts.Facts{}}
	if l.WipeDisk {
		v.options.Allow = []Allowance{{What: AllowWipe}}
	}
	n := &node{Node: cluster.Node{Name: l.Name, Role: cluster.Worker, Address: l.Machine.Address}, machine: l.Machine}
	if l.ControlPlane || l.Machine.ControlPlane {
		n.Role = cluster.ControlPlane
	}
	v.nodes = []*node{n}
	for _, peer := range l.Peers {
		v.nodes = append(v.nodes, &node{Node: cluster.Node{Name: cmp.Or(peer.Hostname, peer.Address.String()), Role: cluster.ControlPlane, Address: peer.Address}, machine: peer})
	}
	v.etcd = readEtcd(v.nodes)
	return v, n
}

// Deliver returns the call that gives a blank server its config.
func (l Loan) Deliver() (call.Talos, *Blocker) {
	v, n := l.view()
	if !n.waitsForConfig() || n.machine.KeepsData {
		return nil, block(ReasonWrongMachine, l.Name, "It is not a blank server in maintenance mode.")
	}
	_, b := v.installDisk(n, l.Config)
	if b = cmp.Or(b, tooNew(n, l.Config, n.machine.System.Talos)); b == nil && !n.installs() && !l.wanted().Talos.IsZero() {
		b = downgradeBlocker(n, n.machine.System.Talos, l.wanted().Talos)
	}
	if b != nil {
		return nil, b
	}
	return call.ApplyConfig{Target: call.To(n.machine), Config: l.Config, Mode: call.First}, nil
}

var isSchematicID = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString

func (l Loan) wanted() render.Versions {
	wanted := render.Versions{Talos: machineconfig.ImageVersion(l.Config.Installer())}
	if id := path.Base(repository(l.Config)); isSchematicID(id) {
		wanted.SchematicID = id
	}
	return wanted
}

// NeedsUpgrade reports whether the Talos on a server's disk is not that of its config's
// installer. Talos installs nothing on a server that has only been reset.
func (l Loan) NeedsUpgrade() bool {
	m, wanted := l.Machine, l.wanted()
	return m.SystemDisk != "" && !m.System.Talos.IsZero() && !wanted.Talos.IsZero() && !runs(m, wanted)
}

// Upgrade returns the next call that takes a server there. It is for one whose Node has yet to be given any pod.
func (l Loan) Upgrade() (call.Upgrade, *Blocker) {
	v, n := l.view()
	has, wanted, installer := n.machine.System.Talos, l.wanted().Talos, l.Config.Installer()
	if has.Compare(wanted) < 0 && version.NextTalos(has, wanted) != wanted {
		installer = repository(l.Config) + ":" + version.NextTalos(has, wanted).String()
	}
	var b *Blocker
	if n.controlPlane() && (v.etcd.exists || l.Formed) {
		// A member that is still joining may get its vote while it is down.
		if b = v.quorumRisk(n, false); b == nil && !v.etcd.votes(n) {
			b = block(ReasonEtcdNotReady, l.Name, "Its etcd member has yet to join.")
		}
	}
	release, _ := version.TalosRelease(has)
	return call.Upgrade{Target: call.To(n.machine), Installer: installer, Force: n.controlPlane(), Preserve: release.NeedsPreserve()}, b
}

// Wipe returns the call that takes a server back to maintenance mode. With ReasonStaleMember, etcd still lists it.
func (l Loan) Wipe() (call.Talos, *Blocker) {
	v, n := l.view()
	if !n.configured() {
		return nil, cmp.Or(n.absence(), block(ReasonWrongMachine, l.Name, "It is in maintenance mode, where Talos wipes nothing, and still has an EPHEMERAL partition."))
	}
	member, listed := v.memberOf(n)
	switch unseen := slices.ContainsFunc(v.nodes, func(n *node) bool { return n.machine.Etcd.Data != facts.DataAbsent }); {
	case !n.controlPlane():
	case listed:
		return nil, block(ReasonStaleMember, l.Name, "etcd still lists it, as %s.", v.describe(member))
	case unseen && (!v.etcd.hasQuorum() || v.splitEtcd() != nil):
		return nil, block(ReasonNoQuorum, l.Name, "No other control plane can confirm that it has left etcd.")
	}
	return call.Reset{Target: call.To(n.machine)}, nil
}
