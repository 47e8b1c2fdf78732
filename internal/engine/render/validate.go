package render

import (
	"errors"
	"slices"
	"strings"

	"github.com/siderolabs/talos/pkg/machinery/config"

	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
)

const fixInvalid = "Correct it, or move it to the nodes that it is meant for."

// finding is a problem in a config, before it is traced to its cause.
type finding struct {
	severity diag.Severity
	// path is the dotted path in the machine config, if it is known.
	path         string
	message, fix string
	// setting is the field to blame, if no patch is. The default is the node.
	setting diag.Path
	// ofPatches is set for a finding that is worth reporting only if a patch is to blame.
	ofPatches bool
}

func (f finding) isError() bool { return f.severity == diag.Error }

// mode tells Talos's validator what a node runs on.
type mode struct{ container, cloud bool }

func (m mode) RequiresInstall() bool { return !m.container && !m.cloud }
func (m mode) InContainer() bool     { return m.container }

func (m mode) String() string {
	if m.container {
		return "container"
	}
	return "metal"
}

// validate runs Talos's own validator over a finished config.
func (r *Renderer) validate(n *cluster.Node, d *draft, cfg config.Provider) []finding {
	var findings []finding
	warnings, err := cfg.Validate(mode{container: n.Container, cloud: n.Image.Platform != "metal" && d.main().MachineConfig.MachineInstall == nil})
	for _, message := range flatten(err) {
		f := finding{severity: diag.Error, message: "Talos would refuse the config: " + message, fix: fixInvalid}
		switch {
		case strings.Contains(message, "virtual (shared) IP"):
			f.path = "machine.network.interfaces.vip"
		case strings.Contains(message, "either install disk or diskSelector"):
			f.message, f.setting = "no install disk is set", "spec.install"
			f.fix = "Set install.disk or install.diskSelector. A node with runtime: container needs neither."
			// Talos asks for a disk only on metal.
			if n.Image.Platform != "metal" {
				f.severity, f.fix = diag.Warning, "That suits a machine that boots from a disk image. For any other, set install.disk."
			}
		}
		if d.gaps {
			f.severity, f.fix = diag.Warning, "A patch that was left out may put this right. To be sure, run with the keys."
		}
		if !hasStandIn(message) {
			findings = append(findings, f)
		}
	}
	for _, message := range warnings {
		findings = append(findings, finding{severity: diag.Warning, message: "Talos warns: " + oneLine(message), fix: fixInvalid})
	}

	// A made-up address lies in no link's subnet.
	if vip := r.cluster.VIP; vip.IsValid() && n.Role == cluster.ControlPlane && !slices.Contains(d.vips(), vip) && !r.cluster.Sealed {
		f := finding{severity: diag.Error, message: "cannot tell which link should carry the VIP " + vip.String(), fix: "Name it with the node's vipLink."}
		if _, found := pickLink(d.links(), n, vip); found {
			f.message = "the patch puts another VIP on the link that should carry " + vip.String()
			f.fix = "Keep either the patch's VIP or spec.controlPlane.vip, or pick another link with vipLink."
		}
		findings = append(findings, f)
	}
	return findings
}

// flatten splits the validator's nested lists of errors into single messages,
// each keeping the name of its document.
func flatten(err error) []string {
	var children []error
	switch e := err.(type) { //nolint:errorlint // The walk is over the tree itself, one level at a time.
	case nil:
		return nil
	case interface{ WrappedErrors() []error }:
		children = e.WrappedErrors()
	case interface{ Unwrap() []error }:
		children = e.Unwrap()
	}
	var messages []string
	for _, child := range children {
		messages = append(messages, flatten(child)...)
	}
	if children != nil {
		return messages
	}

	if inner := errors.Unwrap(err); inner != nil {
		if prefix, ok := strings.CutSuffix(err.Error(), inner.Error()); ok {
			for _, m := range flatten(inner) {
				messages = append(messages, strings.TrimPrefix(prefix, "v1alpha1.Config: ")+m)
			}
			return messages
		}
	}
	return []string{oneLine(err.Error())}
}
