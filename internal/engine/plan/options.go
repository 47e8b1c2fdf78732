package plan

import (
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
)

// Consents lists everything that can be allowed.
func Consents() []Consent {
	return []Consent{AllowWipe, AllowDowngrade, AllowDropExtension, AllowRename, AllowOverwriteDrift, AllowNewCluster, AllowRetry}
}

// Allowance is a consent for one node, or for all if Node is empty.
type Allowance struct {
	What Consent
	Node string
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
	case named && a.What == AllowNewCluster:
		return a, fmt.Errorf("%s is about the whole cluster and takes no node", what)
	}
	return a, nil
}

// String returns the form that ParseAllowance reads.
func (a Allowance) String() string {
	return strings.TrimSuffix(string(a.What)+"="+a.Node, "=")
}

// Options are the choices of one run.
type Options struct {
	Allow []Allowance
	// Nodes and Pools, if either is set, limit the steps to the machines they
	// name. Safety still takes every machine into account.
	Nodes, Pools []string
}

func (o Options) allows(what Consent, node string) bool {
	return slices.Contains(o.Allow, Allowance{What: what}) || slices.Contains(o.Allow, Allowance{What: what, Node: node})
}

func (o Options) selects(n cluster.Node) bool {
	return len(o.Nodes)+len(o.Pools) == 0 || slices.Contains(o.Nodes, n.Name) || slices.Contains(o.Pools, poolOf(n))
}

// ControlPlanePool is the name by which the control planes are selected.
const ControlPlanePool = "controlplane"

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
