package plan

import (
	"slices"

	"lemnos.dev/lemnos/internal/engine/machineconfig"
)

// installs reports whether a first config makes Talos install itself.
func (n *node) installs() bool { return !n.container() && n.machine.SystemDisk == "" }

// installDisk returns the disk that a first config will install to, which is
// nil where nothing is installed. Talos takes the first disk that matches and
// overwrites it, so anything short of one empty disk needs a person.
func (v *view) installDisk(n *node, config *machineconfig.Config) (*machineconfig.Disk, *Blocker) {
	if !n.installs() {
		return nil, misplaced(n, config)
	}

	matches, err := config.MatchDisks(n.machine.Disks)
	if err != nil {
		return nil, block(ReasonInstallDisk, n.Name, "Its install disk cannot be resolved: %v.", err).fix("Correct install.diskSelector.")
	}
	const fix = "Set install.disk, or an install.diskSelector with the serial, so that exactly one disk matches."
	switch {
	case len(matches) > 1:
		return nil, block(ReasonInstallDisk, n.Name, "The install disk %s matches %d disks: %s.", config.InstallTarget(), len(matches), listDisks(matches)).fix(fix)
	case len(matches) == 0:
		return nil, block(ReasonInstallDisk, n.Name, "The install disk %s matches no writable disk. It has %s.", config.InstallTarget(), listDisks(n.machine.Disks)).fix(fix)
	case len(matches[0].Contents) > 0 && !v.options.allows(AllowWipe, n.Name):
		return nil, block(ReasonDiskHoldsData, n.Name, "Installing would erase %s.", listDisks(matches)).
			fix("Choose another disk, or allow this one to be wiped.").unless(AllowWipe)
	}
	return &matches[0], nil
}

// misplaced returns a blocker if Talos is installed elsewhere than the config
// says. Talos accepts such a config and stays where it is.
func misplaced(n *node, config *machineconfig.Config) *Blocker {
	target, system := config.InstallTarget(), n.machine.SystemDisk
	if system == "" || target == "" || target == n.record.InstallTarget {
		return nil
	}
	// A machine that came with this setting, as a cloud image does, is not being moved.
	if live := n.machine.Config; n.record.InstallTarget == "" && live != nil && live.InstallTarget() == target {
		return nil
	}
	isSystem := func(d machineconfig.Disk) bool { return d.Path == system }
	if matches, err := config.MatchDisks(n.machine.Disks); err == nil && slices.ContainsFunc(matches, isSystem) {
		return nil
	}
	if i := slices.IndexFunc(n.machine.Disks, isSystem); i >= 0 {
		system = n.machine.Disks[i].String()
	}
	return block(ReasonNeedsReinstall, n.Name, "Talos is installed on %s, but the spec says %s. Moving it needs a reinstall.", system, target).
		fix("Make the spec match, or take the node out of the cluster and boot it from install media.")
}

func sameDisk(a, b *machineconfig.Disk) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Path == b.Path && a.Serial == b.Serial && a.WWID == b.WWID && a.Size == b.Size && slices.Equal(a.Contents, b.Contents)
}

func listDisks(disks []machineconfig.Disk) string {
	var texts []string
	for _, d := range disks {
		if d.ReadOnly || d.CDROM {
			continue
		}
		text := d.String()
		if len(d.Contents) > 0 {
			text += ", which holds " + list(d.Contents)
		}
		texts = append(texts, text)
	}
	if len(texts) == 0 {
		return "no writable disk"
	}
	return list(texts)
}
