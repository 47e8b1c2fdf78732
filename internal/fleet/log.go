package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"lemnos.dev/lemnos/api/v1alpha1"
)

// History is a cluster's log, or a part of it.
type History struct {
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	// Revisions and their entries are oldest first.
	Revisions []v1alpha1.Revision `json:"revisions"`
}

// History reads the log of a cluster. With no name, the namespace must have only one.
func (c *Client) History(ctx context.Context, cluster string) (*History, error) {
	if cluster != "" {
		if h, err := c.history(ctx, c.Namespace, cluster); !apierrors.IsNotFound(err) {
			return h, err
		}
	}
	known, err := c.clusters(ctx)
	switch {
	case err != nil:
		return nil, err
	case len(known) == 0:
		return nil, fmt.Errorf("the namespace %s has no cluster: choose another with -n", c.Namespace)
	case cluster == "" && len(known) > 1:
		return nil, fmt.Errorf("the namespace %s has several clusters; name one of %s", c.Namespace, strings.Join(known, ", "))
	case cluster == "":
		cluster = known[0]
	case !slices.Contains(known, cluster):
		return nil, fmt.Errorf("the namespace %s has no cluster %s, only %s", c.Namespace, cluster, strings.Join(known, ", "))
	}
	h, err := c.history(ctx, c.Namespace, cluster)
	if apierrors.IsNotFound(err) {
		return &History{Namespace: c.Namespace, Cluster: cluster, Revisions: []v1alpha1.Revision{}}, nil
	}
	return h, err
}

func (c *Client) history(ctx context.Context, namespace, cluster string) (*History, error) {
	log, err := get[v1alpha1.ClusterLog](ctx, c, resource(v1alpha1.ClusterLogKind), namespace, cluster)
	if err != nil {
		return nil, fmt.Errorf("read the log of %s: %w", cluster, err)
	}
	return &History{Namespace: namespace, Cluster: cluster, Revisions: append([]v1alpha1.Revision{}, log.Revisions...)}, nil
}

// clusters goes by both kinds: a new cluster has no log yet, and a released one only that.
func (c *Client) clusters(ctx context.Context) ([]string, error) {
	logged, err := c.names(ctx, v1alpha1.ClusterLogKind)
	if apierrors.IsNotFound(err) {
		return nil, errors.New("this is not a management cluster, since it has no ClusterLogs: choose another with --context or --kubeconfig")
	} else if err != nil {
		return nil, err
	}
	declared, err := c.names(ctx, v1alpha1.TalosClusterKind)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	return slices.Compact(slices.Sorted(slices.Values(append(logged, declared...)))), nil
}

// Filter picks entries of a log. A zero field picks all.
type Filter struct {
	Revision  int32
	Node, Run string
	Result    v1alpha1.RunPhase
}

// Only returns the entries that match, and with Node only that node's results.
// It leaves out a revision that has no match, unless that has lost entries.
func (h *History) Only(f Filter) *History {
	out := &History{Namespace: h.Namespace, Cluster: h.Cluster, Revisions: []v1alpha1.Revision{}}
	for _, revision := range h.Revisions {
		if f.Revision != 0 && f.Revision != revision.Number {
			continue
		}
		var kept []v1alpha1.LogEntry
		for _, e := range revision.Entries {
			if f.Node != "" {
				e.Nodes = slices.DeleteFunc(slices.Clone(e.Nodes), func(n v1alpha1.NodeResult) bool { return n.Name != f.Node })
			}
			if (f.Node == "" || len(e.Nodes) > 0) && (f.Run == "" || f.Run == e.Run) && (f.Result == "" || f.Result == e.Result) {
				kept = append(kept, e)
			}
		}
		if revision.Entries = kept; len(kept) > 0 || revision.Dropped > 0 {
			out.Revisions = append(out.Revisions, revision)
		}
	}
	return out
}

// latest returns the last entry that matches, or nil.
func (h *History) latest(f Filter) *v1alpha1.LogEntry {
	for _, revision := range slices.Backward(h.Only(f).Revisions) {
		if n := len(revision.Entries); n > 0 {
			return &revision.Entries[n-1]
		}
	}
	return nil
}
