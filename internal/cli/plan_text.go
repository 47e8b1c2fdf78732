package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
)

var costWords = map[plan.Cost]string{
	plan.CostNone:     "no disruption",
	plan.CostRestart:  "restarts Kubernetes components",
	plan.CostReboot:   "REBOOT",
	plan.CostDataLoss: "DATA LOSS",
}

func planText(p *plan.Plan) string {
	var b strings.Builder
	if len(p.Steps) > 0 {
		fmt.Fprintf(&b, "Plan for cluster %s:\n%s\n", p.Cluster, etcdText(p.Etcd))
	}
	for i, s := range p.Steps {
		fmt.Fprintf(&b, "  %s %s: %s\n", s.Title(), cmp.Or(s.Node, p.Cluster), costWords[s.Cost])
		fmt.Fprintf(&b, "      %s\n", s.Reason)
		if s.Installer != "" {
			fmt.Fprintf(&b, "      Installer: %s\n", s.Installer)
		}
		if s.PowerCycle {
			b.WriteString("      As a canary, it reboots through its firmware.\n")
		}
		if len(s.Skipped) > 0 {
			fmt.Fprintf(&b, "      ! Skipped, as asked: %s.\n", strings.Join(s.Skipped, ", "))
		}
		for _, warning := range s.Warnings {
			fmt.Fprintf(&b, "      ! %s\n", warning)
		}
		if s.Disk != nil {
			fmt.Fprintf(&b, "      Installs Talos %s on %s.\n", s.Versions.Talos, s.Disk)
			if len(s.Disk.Contents) > 0 {
				fmt.Fprintf(&b, "      That erases: %s.\n", strings.Join(s.Disk.Contents, ", "))
			}
		}
		if i > 0 && len(s.Diff) > 3 && slices.Equal(p.Steps[i-1].Diff, s.Diff) {
			fmt.Fprintf(&b, "      The same %d changes as on %s.\n", len(s.Diff), p.Steps[i-1].Node)
		} else {
			writeDiff(&b, s.Diff)
		}
	}
	if len(p.Steps) > 0 {
		b.WriteString("\n")
	}
	writeBlockers(&b, p.Blockers, p.Options.Request)
	writeNotes(&b, p.Notes)
	b.WriteString(totalsText(p) + "\n")
	return b.String()
}

func totalsText(p *plan.Plan) string {
	t := p.Totals
	switch {
	case t.Steps == 0 && t.Blockers == 0:
		return strings.TrimSpace("No changes. " + matchText(p))
	case t.Steps == 0:
		return fmt.Sprintf("No step can run: %s.", countOf(t.Blockers, "blocker"))
	}
	return fmt.Sprintf("Total: %s (%s, %s, %d with data loss), %s.",
		countOf(t.Steps, "step"), countOf(t.Restarts, "restart"), countOf(t.Reboots, "reboot"), t.DataLoss, countOf(t.Blockers, "blocker"))
}

// matchText says what a plan without steps and blockers has shown.
func matchText(p *plan.Plan) string {
	switch selection := slices.Concat(p.Options.Nodes, p.Options.Pools); {
	case p.Options.Request.Action != "":
		return ""
	case len(selection) > 0:
		return fmt.Sprintf("The selection (%s) matches the spec.", strings.Join(selection, ", "))
	}
	return fmt.Sprintf("Cluster %s matches its spec.", p.Cluster)
}

func etcdText(e plan.EtcdStatus) string {
	if e.Voters == 0 {
		return ""
	}
	return fmt.Sprintf("etcd: %d of %d members vote; quorum survives the loss of %d more.\n", e.Healthy, e.Voters, e.Margin)
}

func writeDiff(b *strings.Builder, diff []machineconfig.Change) {
	for _, c := range diff {
		fmt.Fprintf(b, "      %s\n", c.Line())
	}
}

// commandOf returns the command that makes a request.
func commandOf(request plan.Request) string {
	switch request.Action {
	case "":
		return "lemnos apply"
	case plan.Backup, plan.Salvage, plan.BackupConfigs:
		return "lemnos backup create …"
	case plan.Restore, plan.RestoreConfigs:
		return "lemnos restore …"
	case plan.Defragment:
		return "lemnos etcd defrag"
	case plan.Rotate:
		return "lemnos rotate " + string(request.Key)
	case plan.Reset:
		return "lemnos reset --yes"
	default:
		return fmt.Sprintf("lemnos node %s %s", request.Action, request.Node)
	}
}

func writeBlockers(b *strings.Builder, blockers []plan.Blocker, request plan.Request) {
	if len(blockers) == 0 {
		return
	}
	command := commandOf(request)
	b.WriteString("Blocked:\n\n")
	for _, blocker := range blockers {
		fmt.Fprintf(b, "  %s: %s\n      %s\n", cmp.Or(blocker.Node, "the cluster"), blocker.Reason, blocker.Detail)
		writeDiff(b, blocker.Diff)
		fmt.Fprintf(b, "      %s\n", blocker.Fix)
		if blocker.Allow != "" {
			fmt.Fprintf(b, "        %s --allow %s\n", command, blocker.Allow)
		}
	}
	b.WriteString("\n")
}

func writeNotes(b *strings.Builder, notes []plan.Note) {
	if len(notes) == 0 {
		return
	}
	b.WriteString("Notes:\n\n")
	for _, note := range notes {
		fmt.Fprintf(b, "  %s\n", strings.TrimPrefix(note.Node+": "+note.Text, ": "))
	}
	b.WriteString("\n")
}
