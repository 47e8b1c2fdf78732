package plan

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// Verdict is a cluster's health in one word.
type Verdict string

// The verdicts.
const (
	// Healthy means that every machine works.
	Healthy Verdict = "Healthy"
	// AwaitingCNI means that all works, and Nodes wait for a CNI from elsewhere.
	AwaitingCNI Verdict = "AwaitingCNI"
	// Degraded means that the cluster works and some machine does not.
	Degraded Verdict = "Degraded"
	// Down means that etcd or the Kubernetes API does not work.
	Down Verdict = "Down"
	// NotFormed means that nothing shows a cluster to have existed.
	NotFormed Verdict = "NotFormed"
	// Unknown means that too little could be seen.
	Unknown Verdict = "Unknown"
)

// expiryNotice is how long before a CA expires that status points it out.
const expiryNotice = 180 * 24 * time.Hour

// Status is a cluster's health.
type Status struct {
	Cluster string  `json:"cluster"`
	Verdict Verdict `json:"verdict"`
	// Summary gives the cause of the verdict.
	Summary  string          `json:"summary"`
	Etcd     EtcdStatus      `json:"etcd"`
	Machines []MachineStatus `json:"machines"`
	// Pending counts what a plan would hold.
	Pending Totals `json:"pending"`
	// Expiries are those of the cluster's CAs, or of the credentials in use.
	Expiries []secrets.Expiry `json:"expiries"`
	// Migrations are those of the pools that replace other Nodes.
	Migrations []Migration `json:"migrations,omitempty"`
	Notes      []Note      `json:"notes"`
}

// EtcdStatus sums up etcd. It is zero without quorum.
type EtcdStatus struct {
	Voters  int `json:"voters"`
	Healthy int `json:"healthy"`
	// Margin is how many more members can fail with quorum kept.
	Margin int    `json:"margin"`
	Leader string `json:"leader,omitempty"`
}

// MachineStatus is one machine's row.
type MachineStatus struct {
	Name       string          `json:"name"`
	Pool       string          `json:"pool"`
	Address    netip.Addr      `json:"address"`
	State      facts.State     `json:"state"`
	Stage      string          `json:"stage,omitempty"`
	Talos      version.Version `json:"talos,omitzero"`
	Kubernetes version.Version `json:"kubernetes,omitzero"`
	// Etcd is leader, voter, learner or down, and empty for a worker.
	Etcd string `json:"etcd,omitempty"`
	// Node is Ready, NotReady or AwaitingCNI, and empty if there is no Node.
	Node     string `json:"node,omitempty"`
	Cordoned bool   `json:"cordoned,omitempty"`
	// Config is current, outdated, reboot-pending or drifted, and empty if it
	// was not compared.
	Config  string `json:"config,omitempty"`
	Healthy bool   `json:"healthy"`
	Problem string `json:"problem,omitempty"`
}

// Status judges facts that cover the planner's Scope.
func (p *Planner) Status(f *facts.Facts, j journal.Journal) *Status {
	v := p.view(f, j, p.names(j, false))
	plan := p.Make(f, j)
	status := &Status{Cluster: p.cluster.Name, Machines: []MachineStatus{}, Pending: plan.Totals}

	var sick []string
	awaiting := false
	for _, n := range v.nodes {
		row := v.row(n)
		if p.options.selects(n.Node) {
			status.Machines = append(status.Machines, row)
		}
		if !row.Healthy {
			sick = append(sick, n.Name)
		}
		awaiting = awaiting || row.Node == string(AwaitingCNI)
	}
	// The rows already say what is wrong with a machine.
	status.Notes = slices.DeleteFunc(plan.Notes, func(note Note) bool { return slices.Contains(sick, note.Node) })

	status.Expiries = append([]secrets.Expiry{}, p.expiries...)
	for _, e := range p.expiries {
		if slices.Contains(secrets.Keys(), secrets.Key(e.Name)) && e.NotAfter.Sub(f.Time) < expiryNotice {
			status.Notes = append(status.Notes, Note{Text: fmt.Sprintf("The %[1]s expires on %s, and cannot be rotated after that. Run `lemnos rotate %[1]s`.", e.Name, e.NotAfter.Format(time.DateOnly))})
		}
	}

	status.Etcd, status.Migrations = plan.Etcd, v.migrations()
	status.Verdict, status.Summary = v.verdict(sick, awaiting)
	return status
}

func (v *view) etcdStatus() EtcdStatus {
	voters, healthy := v.etcd.count()
	status := EtcdStatus{Voters: voters, Healthy: healthy, Margin: max(healthy-quorum(voters), 0)}
	if leader := v.etcd.voting[v.etcd.leader]; leader != nil {
		status.Leader = leader.Name
	}
	return status
}

func (v *view) verdict(sick []string, awaitingCNI bool) (Verdict, string) {
	if standstill := v.standstill(); len(standstill) > 0 {
		return Unknown, standstill[0].Error()
	}
	if hidden := v.where(func(n *node) bool { return n.configured() && n.machine.Problem != "" }); len(hidden) > 0 {
		return Unknown, fmt.Sprintf("The machines cannot be judged: %s.", hidden[0].machine.Problem)
	}
	if !v.etcd.exists {
		switch unseen, predecessor := v.unseen(), v.predecessor(); {
		case len(unseen) > 0 && v.journal.Formed:
			return Down, v.noQuorum().Detail
		case len(unseen) > 0:
			return Unknown, fmt.Sprintf("No etcd data was found, and %s could not be checked.", namesOf(unseen))
		case predecessor != nil && (v.outlived() || slices.ContainsFunc(v.nodes, (*node).configured)):
			return Down, predecessor.Detail
		}
		return NotFormed, "No control plane holds etcd data."
	}
	if outage := v.outage(); outage != nil {
		return Down, outage.Detail
	}

	voters, healthy := v.etcd.count()
	switch {
	case len(sick) > 0:
		return Degraded, fmt.Sprintf("%d of %d machines work; not %s.", len(v.nodes)-len(sick), len(v.nodes), list(sick))
	case healthy < voters:
		return Degraded, fmt.Sprintf("Only %d of %d etcd members are seen voting.", healthy, voters)
	case awaitingCNI:
		return AwaitingCNI, "Every machine has joined. The Nodes become Ready once a CNI is installed."
	}
	return Healthy, "Every machine works."
}

func (v *view) row(n *node) MachineStatus {
	m := n.machine
	row := MachineStatus{
		Name: n.Name, Pool: poolOf(n.Node), Address: m.Address, State: m.State, Stage: m.Stage, Talos: m.System.Talos,
		Etcd: v.etcdRole(n), Config: v.configState(n),
	}
	if node, ok := v.facts.Kubernetes.Nodes[n.nodeName()]; ok {
		row.Kubernetes, row.Cordoned, row.Node = node.Kubelet, node.Cordoned, "NotReady"
		if node.Ready {
			row.Node = "Ready"
		} else if node.AwaitsCNI {
			row.Node = string(AwaitingCNI)
		}
	}

	switch lack := v.lacks(n); {
	case n.stranger != nil:
		row.Problem = n.stranger.Detail
	case m.State == facts.Unreachable || m.Problem != "":
		row.Problem = m.Problem
	case m.State == facts.Foreign:
		row.Problem = "belongs to another cluster"
	case m.State == facts.Maintenance:
		row.Problem = "waiting for a config"
	case v.failure(n) != "":
		row.Problem = "held: " + v.failure(n)
	case len(m.Etcd.Errors) > 0:
		row.Problem = strings.Join(m.Etcd.Errors, "; ")
	// Without credentials for Kubernetes, its silence is not the machine's fault.
	case lack != "" && (lack != lacksKubernetes || v.HasSecrets()):
		row.Problem = "waiting for " + lack
	default:
		row.Healthy = true
	}
	return row
}

func (v *view) etcdRole(n *node) string {
	switch local := n.machine.Etcd; {
	case !n.controlPlane() || n.waitsForConfig() || !v.etcd.exists && !v.journal.Formed:
		return ""
	case local.Learner:
		return "learner"
	case !v.etcd.votes(n):
		return "down"
	case local.ID == v.etcd.leader:
		return "leader"
	}
	return "voter"
}

func (v *view) configState(n *node) string {
	if !n.declared || n.machine.Config == nil || !v.HasSecrets() || v.delegates() {
		return ""
	}
	switch desired, b := v.render(n, v.running(n)); {
	case b != nil:
		return ""
	case v.makesDo(n, desired) && v.drift(n, n.machine.Config) == nil:
		return "current"
	case v.drift(n, desired) != nil:
		return "drifted"
	case len(machineconfig.ImpactOf(n.machine.Config, desired).Reboot) > 0:
		return "reboot-pending"
	case desired.Hash() != n.machine.Config.Hash():
		return "outdated"
	}
	return "current"
}
