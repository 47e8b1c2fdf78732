// Package plan makes every decision of the engine, and so holds every safety
// rule. It is pure: no client, clock or randomness.
//
// Make turns facts and the journal into steps and blockers. Next takes one
// step and fresh facts and says what to do now: call, wait, stop or nothing.
// Both go through the same gates, so a step is checked again just before each
// of its calls, and a step that is already done says so. That is why resuming
// an interrupted run is only planning again.
package plan

import (
	"slices"
	"time"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/render"
)

// Format is the version of a plan in JSON.
const Format = 1

// Plan is what it would take to make a cluster match its spec. It is plain
// data and holds no secret.
type Plan struct {
	Format  int    `json:"format"`
	Cluster string `json:"cluster"`
	// Digest changes when the steps do, or the facts that they rely on.
	Digest string `json:"digest"`
	// Steps are in an order in which they could run.
	Steps []Step `json:"steps"`
	// Blockers stand for what cannot be done. The steps are safe despite them.
	Blockers []Blocker `json:"blockers"`
	// Notes are worth knowing and block nothing.
	Notes []Note `json:"notes"`
	// Groups gives the number of steps of each group that may run at once.
	Groups map[string]int `json:"groups"`
	Totals Totals         `json:"totals"`
}

// Action is the kind of a step.
type Action string

// The actions.
const (
	// Configure gives its config to the control plane that will be bootstrapped.
	Configure Action = "configure"
	// Bootstrap starts etcd on that control plane.
	Bootstrap Action = "bootstrap"
	// Join gives a machine its config and waits until it has joined: a control
	// plane until it votes in etcd, a worker until its Node is up.
	Join Action = "join"
	// AwaitReady waits for a new control plane's Node and pods.
	AwaitReady Action = "await-ready"
	// UpdateConfig changes the config of a running node.
	UpdateConfig Action = "update-config"
)

// Cost is the worst that a step does to its machine when all goes well.
type Cost string

// The costs, from least to most.
const (
	CostNone     Cost = "none"
	CostRestart  Cost = "restart"
	CostReboot   Cost = "reboot"
	CostDataLoss Cost = "data-loss"
)

// Locking is a step's need for the cluster's lock.
type Locking string

// The kinds of locking.
const (
	// LockNever is for steps that can run beside a rollout.
	LockNever Locking = "never"
	// LockIfReachable is for steps that must work while Kubernetes does not:
	// forming a cluster, finishing a step, and a repair that was asked for.
	LockIfReachable Locking = "if-reachable"
	// LockAlways is for everything else.
	LockAlways Locking = "always"
)

// Step is one unit of work, with a safe point before and after it.
type Step struct {
	// ID is the same in every plan that holds this step.
	ID     string `json:"id"`
	Action Action `json:"action"`
	Node   string `json:"node"`
	Reason string `json:"reason"`
	Cost   Cost   `json:"cost"`
	// After lists the IDs of the steps that must be done first.
	After   []string `json:"after,omitempty"`
	Group   string   `json:"group"`
	Locking Locking  `json:"locking"`
	// Resumed is set when an earlier run began the step.
	Resumed bool `json:"resumed,omitempty"`

	// Machine is the only machine that the step may touch.
	Machine facts.Identity `json:"machine,omitzero"`
	// Versions are those that the node's config is rendered with.
	Versions render.Versions `json:"versions,omitzero"`
	// From and To are the hashes of the node's config before and after.
	From string                 `json:"from,omitempty"`
	To   string                 `json:"to,omitempty"`
	Diff []machineconfig.Change `json:"diff,omitempty"`
	// Disk is where Talos will be installed.
	Disk *machineconfig.Disk `json:"disk,omitempty"`
}

// Timeout is how long the step may go without progress before it has failed.
func (s Step) Timeout() time.Duration {
	if s.Action == UpdateConfig {
		return 10 * time.Minute
	}
	// An install pulls an image and may go through slow firmware.
	return 30 * time.Minute
}

// Note is a remark about a node, or about the cluster if Node is empty.
type Note struct {
	Node string `json:"node,omitempty"`
	Text string `json:"text"`
}

// Totals counts a plan's steps by cost, and its blockers.
type Totals struct {
	Steps    int `json:"steps"`
	Restarts int `json:"restarts"`
	Reboots  int `json:"reboots"`
	DataLoss int `json:"dataLoss"`
	Blockers int `json:"blockers"`
}

// Covers reports whether consent to p extends to all of other: it asks for
// nothing new, though some of p may have been done in the meantime.
func (p *Plan) Covers(other *Plan) bool {
	agreed := make(map[string]Step, len(p.Steps))
	for _, s := range p.Steps {
		agreed[s.ID] = s
	}
	return !slices.ContainsFunc(other.Steps, func(s Step) bool {
		was, ok := agreed[s.ID]
		return !ok || s.To != was.To || s.Machine.Conflicts(was.Machine) ||
			s.From != was.From && s.From != s.To && s.From != "" ||
			s.Cost != was.Cost && s.Cost != CostNone ||
			s.Disk != nil && !sameDisk(s.Disk, was.Disk)
	})
}

// NeedsLock reports whether any step takes the cluster's lock.
func (p *Plan) NeedsLock() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Locking != LockNever })
}

func (p *Plan) count() Totals {
	totals := Totals{Steps: len(p.Steps), Blockers: len(p.Blockers)}
	for _, s := range p.Steps {
		switch s.Cost {
		case CostRestart:
			totals.Restarts++
		case CostReboot:
			totals.Reboots++
		case CostDataLoss:
			totals.DataLoss++
		case CostNone:
		}
	}
	return totals
}
