package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"lemnos.dev/lemnos/internal/engine/cluster"
)

// Consent names something that is never done implicitly.
type Consent string

// What can be allowed.
const (
	AllowWipe           Consent = "wipe"
	AllowDowngrade      Consent = "downgrade"
	AllowDropExtension  Consent = "drop-extension"
	AllowRename         Consent = "rename"
	AllowOverwriteDrift Consent = "overwrite-drift"
	AllowNewCluster     Consent = "new-cluster"
	AllowRetry          Consent = "retry"
	// AllowRewind lets a restore replace a cluster that has quorum.
	AllowRewind Consent = "rewind"
	// AllowOldKeys lets etcd be restored from a backup of before a rotation.
	AllowOldKeys Consent = "old-keys"
)

// Consents lists everything that can be allowed.
func Consents() []Consent {
	return []Consent{AllowWipe, AllowDowngrade, AllowDropExtension, AllowRename, AllowOverwriteDrift, AllowNewCluster, AllowRetry, AllowRewind, AllowOldKeys}
}

// Allowance is a consent for one node, or for all if Node is empty.
type Allowance struct {
	What Consent `json:"what"`
	Node string  `json:"node,omitempty"`
}

// ParseAllowance reads WHAT or WHAT=NODE.
func ParseAllowance(text string) (Allowance, error) {
	what, node, named := strings.Cut(text, "=")
	a := Allowance{What: Consent(what), Node: node}
	switch {
	case !slices.Contains(Consents(), a.What):
		return a, fmt.Errorf("cannot allow %q: choose from %s", what, list(Consents()))
	case named && node == "":
		// An unset shell variable must not widen a consent to every node.
		return a, fmt.Errorf("%q names no node", text)
	case named && (a.What == AllowNewCluster || a.What == AllowRewind || a.What == AllowOldKeys):
		return a, fmt.Errorf("%s is about the whole cluster and takes no node", what)
	}
	return a, nil
}

// String returns the form that ParseAllowance reads.
func (a Allowance) String() string {
	return strings.TrimSuffix(string(a.What)+"="+a.Node, "=")
}

// Skip overrides one check, for one node unless the check is about the cluster.
type Skip struct {
	Check string `json:"check"`
	Node  string `json:"node,omitempty"`
}

// ParseSkip reads CHECK=NODE, or the name of a check about the cluster.
func ParseSkip(text string) (Skip, error) {
	check, node, _ := strings.Cut(text, "=")
	whole := check == cluster.CheckRemovedAPIs || check == cluster.CheckBackup
	switch skip := (Skip{Check: check, Node: node}); {
	case check == "quorum":
		return skip, errors.New("the quorum check cannot be skipped")
	case whole && node != "":
		return skip, fmt.Errorf("%s is about the whole cluster and takes no node", check)
	case !whole && node == "":
		return skip, fmt.Errorf("a check is skipped for one node at a time: write %s=NODE", check)
	default:
		return skip, nil
	}
}

// Options are the choices of one run.
type Options struct {
	Allow   []Allowance `json:"allow,omitempty"`
	Skip    []Skip      `json:"skip,omitempty"`
	Request Request     `json:"request,omitzero"`
	// Nodes and Pools, if either is set, limit the steps to the machines they
	// name. Safety still takes every machine into account.
	Nodes []string `json:"nodes,omitempty"`
	Pools []string `json:"pools,omitempty"`
	// Only, if set, leaves the other aspects of the spec alone. Configs are always
	// among them, since every step delivers a whole one.
	Only []Aspect `json:"only,omitempty"`
	// TakeOver lets a run go ahead on a cluster that the operator manages.
	TakeOver bool `json:"takeOver,omitempty"`
}

// Aspect is one kind of difference between a cluster and its spec.
type Aspect string

// The aspects.
const (
	AspectConfigs    Aspect = "configs"
	AspectMembers    Aspect = "members"
	AspectTalos      Aspect = "talos"
	AspectKubernetes Aspect = "kubernetes"
)

func (o Options) takesOn(a Aspect) bool { return o.Only == nil || slices.Contains(o.Only, a) }

// Standing parts the entries of a spec's allow into those that hold for every
// run, and those that could do harm a second time.
func Standing(entries []string) (always, once []Allowance) {
	for _, entry := range entries {
		switch a, err := ParseAllowance(entry); {
		case err != nil:
		case a.What == AllowRetry || a.What == AllowNewCluster:
			once = append(once, a)
		default:
			always = append(always, a)
		}
	}
	return always, once
}

// skipped lists the checks that are skipped for a node, or for the cluster.
func (o Options) skipped(node string) []string {
	var checks []string
	for _, skip := range o.Skip {
		if skip.Node == node {
			checks = append(checks, skip.Check)
		}
	}
	return checks
}

func (o Options) allows(what Consent, node string) bool {
	return slices.Contains(o.Allow, Allowance{What: what}) || slices.Contains(o.Allow, Allowance{What: what, Node: node})
}

func (o Options) selects(n cluster.Node) bool {
	return len(o.Nodes)+len(o.Pools) == 0 || slices.Contains(o.Nodes, n.Name) || slices.Contains(o.Pools, poolOf(n))
}

// ControlPlanePool is the name by which the control planes are selected.
const ControlPlanePool = string(cluster.ControlPlane)

func poolOf(n cluster.Node) string {
	if n.Role == cluster.ControlPlane {
		return ControlPlanePool
	}
	return n.Pool
}

// list joins words as a sentence would.
func list[S ~string](items []S) string {
	const most = 8
	words := make([]string, 0, len(items))
	for _, item := range items {
		words = append(words, string(item))
	}
	if len(words) > most {
		words = append(words[:most-1], fmt.Sprintf("%d more", len(words)-most+1))
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}
