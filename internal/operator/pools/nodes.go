package pools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/roster"
	"lemnos.dev/lemnos/internal/version"
)

func (t *turn) nodeOf(m *v1alpha1.RosterMachine) (facts.Node, bool) {
	node, exists := t.nodes[cmp.Or(t.journal.Machines[m.Name].NodeName, m.Name)]
	return node, exists
}

// isDown reports whether the cluster itself has lost a machine, or never had it.
func (t *turn) isDown(m *v1alpha1.RosterMachine) bool {
	node, exists := t.nodeOf(m)
	return t.live && (!exists || node.Silent)
}

// look returns what answers at a machine's address.
func (t *turn) look(ctx context.Context, m *v1alpha1.RosterMachine) *facts.Machine {
	sight, err := engine.NewSight(t.keys.Bundle, t.declared.Cluster.TalosEndpoints...)
	if err != nil || m.Address == "" {
		return &facts.Machine{State: facts.Unreachable}
	}
	return sight.Look(ctx, addressOf(m))[0]
}

// tend notes how each Node fares, gives it its provider ID, and enters a VM that has
// joined by itself into the journal.
func (t *turn) tend(ctx context.Context) error {
	var newcomers []*v1alpha1.RosterMachine
	for _, m := range t.machines() {
		t.pin(ctx, m)
		t.noteReadiness(m)
		node, exists := t.nodeOf(m)
		_, owned := t.journal.Machines[m.Name]
		if !exists || m.Address == "" || m.Discarded || m.State == v1alpha1.MachineGone {
			continue
		}
		if t.isNews(m) {
			newcomers = append(newcomers, m)
		}
		if node.ProviderID == "" && m.ProviderID != "" && !node.Uninitialized && (owned || roster.Boots(m)) && t.mayAct() {
			if err := t.inside.SetProviderID(ctx, node.Name, m.ProviderID); err != nil {
				return fmt.Errorf("set the provider ID of the Node %s: %w", node.Name, err)
			}
		}
		// That of a cloud controller manager stands.
		m.ProviderID = cmp.Or(node.ProviderID, m.ProviderID)
	}
	return t.enrol(ctx, newcomers)
}

func (t *turn) noteReadiness(m *v1alpha1.RosterMachine) {
	switch node, _ := t.nodeOf(m); {
	// Time in which nothing could be seen does not count against a machine.
	case !t.live:
		m.UnreadySince = nil
	case node.Ready && m.Address != "" && !m.Discarded:
		if m.Worked, m.UnreadySince = true, nil; roster.IsCondemned(m) {
			m.Problem = nil
		}
		if roster.Boots(m) && m.Leaving == v1alpha1.LeavingUnhealthy {
			m.Leaving = ""
		}
	case m.Worked || m.Joined && node.Silent:
		m.Worked, m.UnreadySince = true, cmp.Or(m.UnreadySince, &metav1.Time{Time: t.now})
	}
}

// pin notes which machine a new control plane is, so that no other at its address gets its config.
func (t *turn) pin(ctx context.Context, m *v1alpha1.RosterMachine) {
	if m.Site == roster.HostsSite || roster.Boots(m) || m.State != v1alpha1.MachineRunning || m.UUID != "" || m.MAC != "" {
		return
	}
	// Unlike its MAC address, a VM's UUID outlasts a restart.
	if seen := t.look(ctx, m); seen.State == facts.Maintenance || seen.State == facts.Configured {
		if m.UUID = seen.Identity.UUID; m.UUID == "" && len(seen.Identity.MACs) > 0 {
			m.MAC = seen.Identity.MACs[0]
		}
	}
}

// isNews reports whether the journal has yet to hear of a VM whose Node is there, or of its site.
func (t *turn) isNews(m *v1alpha1.RosterMachine) bool {
	record, owned := t.journal.Machines[m.Name]
	return t.journal.Formed && t.mayAct() && m.Site != roster.HostsSite && record.Site == "" && (roster.Boots(m) || owned && record.Joined && !t.busy)
}

// siteText is as much of a source as it takes to find its machines again.
func siteText(source v1alpha1.MachineSource) string {
	source = *source.DeepCopy()
	if account := source.Account(); account != nil {
		account.Images = nil
	}
	text, _ := json.Marshal(source) // Every API type marshals.
	return string(text)
}

// sourceOf reads that back, and is zero for a machine without it.
func sourceOf(record journal.Machine) (source v1alpha1.MachineSource) {
	if json.Unmarshal([]byte(record.Site), &source) != nil {
		return v1alpha1.MachineSource{}
	}
	return source
}

func (t *turn) enrol(ctx context.Context, newcomers []*v1alpha1.RosterMachine) error {
	if len(newcomers) == 0 {
		return nil
	}
	err := t.record(ctx, func(j *journal.Journal) {
		for _, m := range newcomers {
			j.Edit(m.Name, func(record *journal.Machine) {
				if record.Site = siteText(t.roster.Site(m.Site).Source); !roster.Boots(m) {
					return
				}
				talos, _ := version.Parse(m.TalosVersion) // It is empty for one that was found again.
				record.VM, record.Joined, record.Address, record.Pool, record.NodeName = true, true, addressOf(m), m.Pool, m.Name
				record.Applied, record.System = cmp.Or(record.Applied, m.Config), cmp.Or(record.System, journal.System{Talos: talos, Schematic: m.SchematicID})
			})
		}
	})
	for _, m := range newcomers {
		m.Joined = m.Joined || err == nil
	}
	return err
}

func (t *turn) record(ctx context.Context, change func(*journal.Journal)) error {
	if err := t.inside.Journal.Update(ctx, true, change); errors.Is(err, journal.ErrConflict) {
		return errOvertaken
	} else if err != nil {
		return fmt.Errorf("write the cluster's journal: %w", err)
	}
	t.journal = t.inside.Journal.Current()
	return nil
}
