// Package referee watches a sandbox from the machines' side. It records every
// call they serve and every safety rule that a caller breaks.
//
// It never interferes, and it blames only calls: what a fault does is nobody's
// violation. All methods are safe for concurrent use.
package referee

import (
	"fmt"
	"slices"
	"sync"
	"time"
)

// Rule names a safety rule.
type Rule string

// The rules that the referee knows.
const (
	SecondCluster     Rule = "second-etcd-cluster"
	QuorumLost        Rule = "quorum-lost"
	LiveMemberRemoved Rule = "live-member-removed"
	UndrainedReboot   Rule = "undrained-reboot"
	BudgetOverridden  Rule = "budget-overridden"
	KubeletTooNew     Rule = "kubelet-newer-than-apiserver"
)

// Violation is one broken rule.
type Violation struct {
	Rule   Rule   `json:"rule"`
	Host   string `json:"host"`
	Detail string `json:"detail"`
}

// Call is one request that reached a machine, whether or not it succeeded.
type Call struct {
	Time time.Time `json:"time"`
	// Host is the address that the serving machine had then, and Machine its MAC.
	Host    string `json:"host"`
	Machine string `json:"mac"`
	// Service tells the List of files from the List of resources.
	Service string `json:"service"`
	Method  string `json:"method"`
	// Write marks a call that asks for a change. A dry run does not.
	Write  bool `json:"write"`
	DryRun bool `json:"dryRun,omitempty"`
}

// Report is all that a Referee has recorded, oldest first.
type Report struct {
	Violations []Violation `json:"violations"`
	Calls      []Call      `json:"calls"`
}

// Writes returns the calls that asked for a change.
func (r Report) Writes() []Call {
	return slices.DeleteFunc(slices.Clone(r.Calls), func(c Call) bool { return !c.Write })
}

// Host identifies a machine to the referee.
type Host struct {
	// Machine never changes. Address is the one that violations name.
	Machine, Address string
	// Cluster is the identity in the machine's config.
	Cluster string
}

// Referee judges one sandbox.
type Referee struct {
	mu         sync.Mutex
	violations []Violation
	calls      []Call
	clusters   map[string]*cluster
}

// New returns a Referee that has seen nothing.
func New() *Referee { return &Referee{clusters: map[string]*cluster{}} }

// Record notes a call.
func (r *Referee) Record(call Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	call.Time = time.Now()
	r.calls = append(r.calls, call)
}

// Report returns a copy of the record. Its slices are never nil.
func (r *Referee) Report() Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Report{Violations: append([]Violation{}, r.violations...), Calls: append([]Call{}, r.calls...)}
}

// cluster is what the referee knows of one cluster. Maps are keyed by machine.
type cluster struct {
	foundedOn  string
	holders    map[string]bool   // machines with etcd data
	members    map[string]uint64 // running members
	kubelets   map[string]component
	apiServers map[string]component
	resets     []Violation // withdrawn if the cluster ends
}

// judge runs rule on host's cluster, holding the lock.
func (r *Referee) judge(host Host, rule func(*cluster)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.clusters[host.Cluster]
	if c == nil {
		c = &cluster{holders: map[string]bool{}, members: map[string]uint64{}, kubelets: map[string]component{}, apiServers: map[string]component{}}
		r.clusters[host.Cluster] = c
	}
	rule(c)
}

// flag records a violation. The caller holds the lock.
func (r *Referee) flag(rule Rule, address, format string, args ...any) {
	r.violations = append(r.violations, Violation{Rule: rule, Host: address, Detail: fmt.Sprintf(format, args...)})
}
