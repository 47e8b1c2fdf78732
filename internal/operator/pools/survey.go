package pools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/operator/sites"
	"lemnos.dev/lemnos/internal/roster"
	"lemnos.dev/lemnos/internal/version"
)

// openSite returns a site by the source of a pool, whose account may have settings of its own.
func (t *turn) openSite(ctx context.Context, source v1alpha1.MachineSource) (*sites.Site, error) {
	if backend.IsVM(source) {
		return t.opener.Open(ctx, sites.OwnerOf(t.tc, t.keys.Bundle), source)
	}
	if t.hosts == nil {
		t.hosts = &sites.Site{Backend: &hosts.Backend{
			Env: t.Env, Cluster: t.tc, Groups: t.declared.Groups, Secrets: t.keys.Bundle, Endpoint: t.declared.Cluster.Endpoint, Journal: t.journal,
		}}
	}
	return t.hosts, nil
}

func problemOf(source v1alpha1.MachineSource, err error) *v1alpha1.Problem {
	if err == nil {
		return nil
	}
	text := []rune(strings.TrimSuffix(err.Error(), ".") + ".")
	text[0] = unicode.ToUpper(text[0])
	p := &v1alpha1.Problem{Reason: sites.ReasonOf(err), Message: executor.Clip(string(text))}
	if p.Reason == v1alpha1.ReasonNoCapacity && !backend.IsVM(source) {
		p.Reason = v1alpha1.ReasonWaitingForHosts
	}
	return p
}

// survey asks each site that is due what it has. One that fails holds up no other.
func (t *turn) survey(ctx context.Context) error {
	for i := range t.roster.Sites {
		entry := &t.roster.Sites[i]
		site, err := t.openSite(ctx, entry.Source)
		if err == nil {
			err = t.mayList(entry, site)
		}
		if err == nil {
			if t.pace.isHeld(entry.ID, versionOf(site)) {
				continue
			}
			if time.Since(t.pace.listed[entry.ID]) >= t.listPeriod(entry) {
				err = t.list(ctx, entry.ID, site)
				t.pace.note(entry.ID, versionOf(site), err)
				t.pace.noteListed(entry.ID)
			}
		}
		if entry.Problem = problemOf(entry.Source, err); err == nil {
			entry.Surveyed, t.open[entry.ID] = true, site
		}
	}
	return nil
}

func (t *turn) mayList(entry *v1alpha1.Site, site *sites.Site) error {
	owner := sites.OwnerOf(t.tc, t.keys.Bundle).ID
	switch used := slices.ContainsFunc(t.roster.Machines, func(m v1alpha1.RosterMachine) bool { return m.Site == entry.ID && m.RequestedAt != nil }); {
	case site.Location == nil:
	// A namespace must not even use up the allowance of a Location that is closed to it.
	case !used:
		entry.Owner = owner
		return site.IsOpenTo(t.tc.Namespace)
	case entry.Owner != owner:
		return condition.Stalled(v1alpha1.ReasonNameTaken, "The Roster has the VMs of an earlier cluster of this name, with other secrets. Delete those VMs, and then the Roster.")
	}
	return nil
}

func versionOf(site *sites.Site) string {
	if site.Location == nil {
		return ""
	}
	return fmt.Sprint(site.Location.UID, site.Location.Generation)
}

func (t *turn) list(ctx context.Context, id string, site *sites.Site) error {
	found, err := site.List(ctx)
	if err != nil {
		return fmt.Errorf("list the machines: %w", err)
	}
	listed := map[string]bool{}
	for _, seen := range found {
		listed[seen.Name] = true
		m := t.roster.Machine(seen.Name)
		if m == nil {
			t.roster.Machines = append(t.roster.Machines, v1alpha1.RosterMachine{Name: seen.Name, Pool: seen.Pool})
			m = &t.roster.Machines[len(t.roster.Machines)-1]
		}
		if m.RequestedAt == nil || m.State == v1alpha1.MachineGone && !m.Discarded {
			// Nothing says what it has been through.
			m.Site, m.RequestedAt, m.Started = id, &metav1.Time{Time: t.now}, true
			defer t.makeRoomIn(m.Pool)
		}
		if m.Site == id {
			t.observe(m, seen)
		}
	}

	for _, m := range t.machines() {
		if m.Site != id || listed[m.Name] || m.RequestedAt == nil || m.State == v1alpha1.MachineGone {
			continue
		}
		switch seen, err := site.Get(ctx, m.Name); {
		case err == nil:
			t.observe(m, seen)
		case !errors.Is(err, backend.ErrNotFound):
			return fmt.Errorf("look for %s: %w", m.Name, err)
		case m.State == "" && !m.Discarded:
			m.RequestedAt = nil
		// Its parts have yet to be deleted.
		case m.Discarded && m.State != v1alpha1.MachineDeleting:
		default:
			m.State, m.Problem = v1alpha1.MachineGone, nil
		}
	}
	return nil
}

// makeRoomIn keeps an autoscaled pool from being scaled down for machines that were found again.
func (t *turn) makeRoomIn(name string) {
	if pool := t.roster.Pool(name); pool != nil && pool.Autoscaling != nil {
		found := slices.DeleteFunc(roster.Members(t.roster, name), func(m *v1alpha1.RosterMachine) bool { return m.RequestedAt == nil && !m.Joined })
		pool.Size = min(max(pool.Size, int32(len(found))), pool.Autoscaling.Max)
	}
}

func (t *turn) observe(m *v1alpha1.RosterMachine, seen backend.Machine) {
	m.State, m.ProviderID, m.Revision, m.Host = seen.State, cmp.Or(seen.ProviderID, m.ProviderID), seen.Revision, seen.Host
	m.Started = m.Started || seen.State != v1alpha1.MachineCreating
	if seen.Address.IsValid() {
		m.Address = seen.Address.String()
	}
	if seen.Host != "" {
		m.MAC, m.UUID = seen.MAC, seen.UUID
	} else if !m.Discarded {
		m.Problem = problemOf(t.roster.Site(m.Site).Source, seen.Failure)
	}
}

// recall adds what the journal knows. A machine that only it has is one whose Host has yet
// to be applied, or whose VM has gone while no manager looked.
func (t *turn) recall(context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(t.journal.Machines)) {
		if m := t.remembered(name); m != nil && t.roster.Machine(name) == nil && t.open[m.Site] != nil {
			t.roster.Machines = append(t.roster.Machines, *m)
			t.makeRoomIn(m.Pool)
		}
	}

	for _, m := range t.machines() {
		record, owned := t.journal.Machines[m.Name]
		if t.live || owned {
			m.Joined = owned && (record.Joined || record.VM) || m.Joined && roster.Boots(m)
		}
		if system := record.System; !system.Talos.IsZero() && t.hasMoved(m, record) {
			m.TalosVersion, m.SchematicID = system.Talos.String(), system.Schematic
		}
	}
	return nil
}

// remembered returns the entry of a counted machine that its site does not have, or nil for any other.
func (t *turn) remembered(name string) *v1alpha1.RosterMachine {
	record := t.journal.Machines[name]
	m := &v1alpha1.RosterMachine{Name: name, Pool: cmp.Or(record.Pool, roster.ControlPlane), Site: roster.SiteOf(sourceOf(record)), Joined: true}
	_, named := t.declared.Cluster.Node(name)
	switch g := t.groupOf(m); {
	case named:
	case m.Site != roster.HostsSite:
		m.State, m.Address, m.RequestedAt, m.Started = v1alpha1.MachineGone, record.Address.String(), &metav1.Time{Time: t.now}, true
		return m
	case g != nil && g.Source.Hosts != nil && g.Names(name) && !record.VM:
		return m
	}
	return nil
}

// hasMoved reports whether a machine's Talos counts as the journal has it. A Host joins with
// whatever is on its disk and is then upgraded, and must not be replaced for that again.
func (t *turn) hasMoved(m *v1alpha1.RosterMachine, record journal.Machine) bool {
	noted, err := version.Parse(m.TalosVersion)
	if g := t.groupOf(m); err != nil || g != nil && record.System == (journal.System{Talos: g.Sample.Talos, Schematic: g.Sample.Image.SchematicID}) {
		return true
	}
	return record.System == record.Target && record.System.Talos.Compare(noted) >= 0
}
