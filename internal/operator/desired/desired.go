// Package desired reads a TalosCluster and all that it refers to into the engine's
// model. It is to the operator what the loader is to the command line: it only
// reads, from the cluster's own namespace, and never a file.
//
// An error is a *condition.State if it is the input's fault.
package desired

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/request"
	"lemnos.dev/lemnos/internal/version"
)

// Declared is a spec that has been checked, before its counted machines are known.
type Declared struct {
	// Object is a copy, with the layers in it.
	Object  *v1alpha1.TalosCluster
	Inputs  cluster.Inputs
	Store   *executor.StoreAccess
	Cluster *cluster.Cluster
	// Layers names the requests that count as part of the spec, and Reset one that has destroyed the cluster.
	Layers []string
	Reset  string
	// Underway names a layer that has yet to reach all its nodes.
	Underway string
	// Intent is that of the request which it was read for, and empty if there is none.
	Intent *request.Intent

	overlays []cluster.Overlay
}

// Read checks a TalosCluster, as it is for everybody or, unless that is nil, for one request.
func Read(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster, own v1alpha1.Request) (*Declared, error) {
	d, refs := &Declared{Object: tc.DeepCopy(), Intent: &request.Intent{}}, &references{ctx: ctx, client: e.Client, namespace: tc.Namespace}
	others, err := layers(ctx, e.Client, tc, own)
	if err != nil {
		return nil, err
	}
	if d.layOver(others); own != nil {
		if d.Intent, err = request.Of(own); err == nil {
			err = d.lay(d.Intent)
		}
		if err != nil {
			return nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "%v.", err)
		}
	}

	spec := &d.Object.Spec
	if d.Inputs = refs.inputs(spec, d.overlays); d.Intent.Storage == nil {
		d.Store = refs.store("spec.backup", spec.Backup)
	} else {
		spec.Backup, d.Store = refs.storeOf(e, tc, own, d.Intent)
	}
	if refs.err != nil {
		return nil, refs.err
	}
	var problems diag.List
	if d.Cluster, problems = cluster.Resolve(d.Object, d.Inputs); problems.HasErrors() {
		return nil, invalid(problems)
	}
	repository, err := executor.Repository(d.Cluster, d.Store)
	if err == nil && repository != nil && d.Intent.Source == nil {
		err = repository.CheckWritable()
	}
	if errors.Is(err, backup.ErrNoRecipients) {
		return nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "The store: %v. Set ageRecipients, or encryption: none.", err)
	} else if err != nil {
		return nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "The store: %v.", err)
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
	*Declared

	// Spec lists the counted machines as nodes.
	Spec    v1alpha1.TalosClusterSpec
	Cluster *cluster.Cluster
	Keys    *keys.Kept
	// Awaited names the counted machines that have no Host yet.
	Awaited  []string
	Renderer *render.Renderer
	// Digest changes with anything that a run depends on, and reveals none of it.
	Digest string
}

// Gather is Read and Complete, for those who claim no Host and make no secrets.
func Gather(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster, own v1alpha1.Request) (*Desired, error) {
	d, specErr := Read(ctx, e, tc, own)
	assigned, hostsErr := hosts.Assigned(ctx, e.Client, tc)
	kept, keysErr := keys.Require(ctx, e.Client, tc)
	if err := cmp.Or(specErr, hostsErr, keysErr); err != nil {
		return nil, err
	}
	if err := hosts.CheckNamed(ctx, e.Cache, tc, d.Cluster.Nodes); err != nil {
		return nil, err
	}
	return d.Complete(kept, assigned)
}

// Complete adds the secrets and the counted machines.
func (d *Declared) Complete(kept *keys.Kept, assigned hosts.Assignment) (*Desired, error) {
	tc, bundle, counted := d.Object.DeepCopy(), kept.Bundle, assigned.Nodes
	if cp := &tc.Spec.ControlPlane; cp.Replicas != nil {
		cp.Nodes, cp.Replicas, cp.MachineTemplate = counted[string(cluster.ControlPlane)], nil, nil
	}
	for i := range tc.Spec.Workers {
		if pool := &tc.Spec.Workers[i]; pool.Replicas != nil {
			pool.Nodes, pool.Replicas, pool.MachineTemplate = counted[pool.Name], nil, nil
		}
	}
	if tc.Spec.Suspend = false; d.Intent.Retarget != nil {
		catchUp(tc)
		if err := d.Intent.Retarget(&tc.Spec); err != nil {
			return nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "%v.", err)
		}
	}

	out := &Desired{Declared: d, Spec: tc.Spec, Keys: kept, Awaited: assigned.Awaited()}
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

// catchUp gives a spec the versions that earlier requests have left it behind. One
// upgrade after another is then checked against what runs.
func catchUp(tc *v1alpha1.TalosCluster) {
	for declared, running := range map[*string]string{&tc.Spec.TalosVersion: tc.Status.TalosVersion, &tc.Spec.KubernetesVersion: tc.Status.KubernetesVersion} {
		behind, declaredErr := version.Parse(*declared)
		if ahead, err := version.Parse(running); err == nil && declaredErr == nil && ahead.Compare(behind) > 0 {
			*declared = running
		}
	}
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
