// Package desired reads a TalosCluster and all that it refers to into the engine's
// model. It is to the operator what the loader is to the command line: it only
// reads, from the cluster's own namespace, and never a file.
//
// An error is a *condition.State if it is the input's fault.
package desired

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/secrets"
)

// Declared is a spec that has been checked, before its counted machines are known.
type Declared struct {
	Object  *v1alpha1.TalosCluster
	Inputs  cluster.Inputs
	Store   *executor.StoreAccess
	Cluster *cluster.Cluster
}

// Read checks a TalosCluster.
func Read(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster) (d *Declared, err error) {
	d, refs := &Declared{Object: tc}, &references{ctx: ctx, client: c, namespace: tc.Namespace}
	d.Inputs, d.Store = refs.inputs(&tc.Spec), refs.store(tc.Spec.Backup)
	if refs.err != nil {
		return nil, refs.err
	}
	var problems diag.List
	if d.Cluster, problems = cluster.Resolve(tc, d.Inputs); problems.HasErrors() {
		return nil, invalid(problems)
	}
	if _, err := executor.Repository(d.Cluster, d.Store); err != nil {
		return nil, invalid(diag.List{diag.Errorf("spec.backup", "%v", err)})
	}
	// Complete checks the configs of named nodes, but a mistake in a spec
	// should not have to wait for its secrets and its Hosts.
	if tc.Generation != tc.Status.ObservedGeneration || tc.Status.MachineCount == 0 || len(d.Cluster.Samples) > 0 {
		if _, problems := render.Check(d.Cluster, nil); problems.HasErrors() {
			return nil, invalid(problems)
		}
	}
	return d, nil
}

// Desired is a cluster with its secrets and all the machines that it has.
type Desired struct {
	// Spec lists the counted machines as nodes.
	Spec     v1alpha1.TalosClusterSpec
	Cluster  *cluster.Cluster
	Secrets  *secrets.Bundle
	Renderer *render.Renderer
	// Digest changes with anything that a run depends on, and reveals none of it.
	Digest string
}

// Complete adds the secrets and the counted machines, by pool.
func (d *Declared) Complete(bundle *secrets.Bundle, counted map[string][]v1alpha1.Node) (*Desired, error) {
	tc := d.Object.DeepCopy()
	if cp := &tc.Spec.ControlPlane; cp.Replicas != nil {
		cp.Nodes, cp.Replicas, cp.MachineTemplate = counted[string(cluster.ControlPlane)], nil, nil
	}
	for i := range tc.Spec.Workers {
		if pool := &tc.Spec.Workers[i]; pool.Replicas != nil {
			pool.Nodes, pool.Replicas, pool.MachineTemplate = counted[pool.Name], nil, nil
		}
	}
	tc.Spec.Suspend = false

	out := &Desired{Spec: tc.Spec, Secrets: bundle}
	var problems diag.List
	if out.Cluster, problems = cluster.Resolve(tc, d.Inputs); !problems.HasErrors() {
		out.Renderer, problems = render.Check(out.Cluster, bundle)
	}
	if problems.HasErrors() {
		return nil, invalid(problems)
	}

	key, err := bundle.Marshal()
	if err != nil {
		return nil, err
	}
	sum := hmac.New(sha256.New, key)
	if err := json.NewEncoder(sum).Encode(executor.Work{Spec: out.Spec, Inputs: d.Inputs, Store: d.Store}); err != nil {
		return nil, err
	}
	out.Digest = fmt.Sprintf("sha256:%x", sum.Sum(nil))
	return out, nil
}

func invalid(problems diag.List) error {
	var lines []string
	for _, p := range problems.Merged() {
		if p.Severity == diag.Error {
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s: %s. %s", p.Field, p.Message, p.Fix)))
		}
	}
	return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s", strings.Join(lines, "\n"))
}
