// Package assemble puts a TalosCluster together with the objects that add to it:
// its NodePools, the requests that count as layers, what it refers to, and its counted
// machines. The operator and the command line both use it, and so see the same cluster.
//
// It does no I/O: the caller reads the objects.
package assemble

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/roster"
)

// Model is a cluster while it is put together: the layers first, then the inputs.
type Model struct {
	// Object is a copy, with the layers in it.
	Object *v1alpha1.TalosCluster
	Inputs cluster.Inputs
	// Cluster is what those two resolve to, and Groups are its counted pools. The caller sets both.
	Cluster *cluster.Cluster
	Groups  []roster.Group

	// Layers names the requests that count as part of the spec, and Reset one that has destroyed the cluster.
	Layers []string
	Reset  string
	// ResetAt is when that succeeded, and nil until then.
	ResetAt *metav1.Time
	// Spared names the nodes that it has left out.
	Spared []string
	// Underway names a layer that has yet to reach all its nodes.
	Underway string

	overlays []cluster.Overlay
}

// Errors returns a line for each error among some problems.
func Errors(problems diag.List) (lines []string) {
	for _, p := range problems.Merged() {
		if p.Severity == diag.Error {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s. %s", p.Field, p.Message, p.Fix)))
		}
	}
	return lines
}
