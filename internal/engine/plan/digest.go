package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/journal"
)

// digestOf sums up the steps and the state of the machines that they rely on.
// Who leads etcd, and so the order of the steps, is not part of it.
func (v *view) digestOf(steps []Step) string {
	var lines []string
	for _, n := range v.nodes {
		lines = append(lines, fmt.Sprintln(append(n.state(), v.goal(n))...))
	}
	return v.sum(lines, steps)
}

// Basis is a digest of some steps, etcd's members, and only the machines that the
// steps are for. It is the same for front ends that know of different machines.
func (p *Planner) Basis(f *facts.Facts, j journal.Journal, steps []Step) string {
	v, lines := p.view(f, j, p.names(j, false)), []string(nil)
	for _, s := range steps {
		if n := v.node(s.Node); n != nil {
			lines = append(lines, fmt.Sprintln(n.state()...))
		}
	}
	return v.sum(lines, steps)
}

func (n *node) state() []any {
	m := n.machine
	return []any{n.Name, m.State, m.Address, m.Identity, m.System, m.Config, cmp.Or(m.Saved, m.Config), m.Etcd.ID}
}

func (v *view) sum(lines []string, steps []Step) string {
	for _, m := range v.etcd.members {
		lines = append(lines, fmt.Sprintln(m.ID, m.Learner))
	}
	for _, s := range steps {
		lines = append(lines, fmt.Sprintln(s.ID, s.Cost, s.From, s.To, s.Installer, s.Disk, s.Drain, s.Objects, s.Diff))
	}
	slices.Sort(lines)

	sum := sha256.New()
	for _, line := range lines {
		sum.Write([]byte(line))
	}
	return "sha256:" + hex.EncodeToString(sum.Sum(nil))
}
