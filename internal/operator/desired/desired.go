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
	"lemnos.dev/lemnos/internal/assemble"
	"lemnos.dev/lemnos/internal/backup"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/operator/link"
	"lemnos.dev/lemnos/internal/request"
	"lemnos.dev/lemnos/internal/roster"
	"lemnos.dev/lemnos/internal/version"
)

// Declared is a spec that has been checked, before its counted machines are known.
type Declared struct {
	assemble.Model

	Store *executor.StoreAccess
	// Link is set once a control plane that is hosted or external has been reached.
	Link *link.Link
	// Intent is that of the request which it was read for, and empty if there is none.
	Intent *request.Intent

	// NodePools are those that stand alone. Faults says, by pool, why one is left out of Object.
	NodePools []v1alpha1.NodePool
	Faults    map[string]*condition.State
}

// Read checks a TalosCluster, as it is for everybody or, unless that is nil, for one request.
func Read(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster, own v1alpha1.Request) (*Declared, error) {
	others, layersErr := layers(ctx, e.Client, tc, own)
	pools, poolsErr := NodePools(ctx, e.Client, tc)
	if err := cmp.Or(layersErr, poolsErr); err != nil {
		return nil, err
	}
	return withPools(tc, pools, func(whole *v1alpha1.TalosCluster) (*Declared, error) { return read(ctx, e, whole, others, own) })
}

func read(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster, others []v1alpha1.Request, own v1alpha1.Request) (_ *Declared, err error) {
	d, refs := &Declared{Model: assemble.Model{Object: tc}, Intent: &request.Intent{}}, &references{ctx: ctx, client: e.Client, namespace: tc.Namespace, check: e.CheckSecret}
	if d.LayOver(others); own != nil {
		if d.Intent, err = request.Of(own); err == nil {
			err = d.Lay(d.Intent)
		}
		if err != nil {
			return nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "%v.", err)
		}
	}

	spec := &d.Object.Spec
	if d.ReadInputs(refs); d.Intent.Storage == nil {
		d.Store = refs.store("spec.backup", spec.Backup)
	} else {
		spec.Backup, d.Store = refs.storeOf(e, tc, own, d.Intent)
	}
	if refs.err != nil {
		return nil, refs.err
	}
	if d.Link, err = link.Read(ctx, e.Client, tc); err != nil {
		return nil, err
	}
	d.Inputs.ControlPlane = d.Link.ForWorkers()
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
	if tc.Generation != tc.Status.ObservedGeneration || tc.Status.MachineCount == 0 || len(d.Cluster.Samples)+len(tc.Status.NodePools) > 0 {
		if _, problems := render.Check(d.Cluster, nil); problems.HasErrors() {
			return nil, invalid(problems)
		}
	}
	d.Groups = roster.Groups(d.Object, d.Cluster)
	return d, checkGroups(d.Groups)
}

// Desired is a cluster with its secrets and all the machines that it has.
type Desired struct {
	*Declared

	// Spec lists the counted machines as nodes.
	Spec     v1alpha1.TalosClusterSpec
	Cluster  *cluster.Cluster
	Keys     *keys.Kept
	Assigned roster.Assignment
	Renderer *render.Renderer
	// Digest changes with anything that a run depends on, and reveals none of it.
	Digest string
}

// Gather is Read and Complete, for those who make no secrets.
func Gather(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster, own v1alpha1.Request) (*Desired, error) {
	d, specErr := Read(ctx, e, tc, own)
	r, rosterErr := Roster(ctx, e.Client, tc)
	kept, keysErr := keys.Require(ctx, e.Client, tc)
	if err := cmp.Or(specErr, rosterErr, keysErr); err != nil {
		return nil, err
	}
	if tc.Spec.UsesCAPI() {
		state, err := capi.Read(ctx, e.Client, tc)
		if err != nil {
			return nil, err
		}
		return d.Complete(kept, state.Assignment())
	}
	if err := hosts.CheckNamed(ctx, e.Cache, tc, d.Cluster.Nodes); err != nil {
		return nil, err
	}
	assigned, err := d.Assign(r)
	if err != nil {
		return nil, err
	}
	return d.Complete(kept, assigned)
}

// Complete adds the secrets and the counted machines.
func (d *Declared) Complete(kept *keys.Kept, assigned roster.Assignment) (*Desired, error) {
	if d.Cluster.IsProvided() && d.Link == nil {
		return nil, condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The cluster's control plane has yet to be reached.")
	}
	delegates := d.Object.Spec.UsesCAPI()
	if delegates && len(assigned.Nodes[roster.ControlPlane]) == 0 {
		return nil, condition.Waiting(v1alpha1.ReasonWaitingForMachines, "The cluster has no control plane yet.")
	}
	tc, bundle := d.WithNodes(assigned.Nodes), kept.Bundle
	if tc.Spec.Suspend = false; d.Intent.Retarget != nil && !delegates {
		catchUp(tc)
		if err := d.Intent.Retarget(&tc.Spec); err != nil {
			return nil, condition.Stalled(v1alpha1.ReasonInvalidSpec, "%v.", err)
		}
	}

	out := &Desired{Declared: d, Spec: tc.Spec, Keys: kept, Assigned: assigned}
	var problems diag.List
	if out.Cluster, problems = cluster.Resolve(tc, d.Inputs); !problems.HasErrors() {
		out.Renderer, problems = render.Check(out.Cluster, bundle)
	}
	if problems.HasErrors() {
		return nil, invalid(problems)
	}

	var err error
	if delegates {
		out.Digest, err = d.Digest(kept)
	} else {
		out.Digest, err = d.digestOf(withoutVMs(out.Spec, assigned.Roster), kept)
	}
	return out, err
}

// Digest is that of a cluster whose machines come and go beside its runs.
func (d *Declared) Digest(kept *keys.Kept) (string, error) {
	spec := d.Object.Spec
	spec.Suspend = false
	return d.digestOf(spec, kept)
}

func (d *Declared) digestOf(spec v1alpha1.TalosClusterSpec, kept *keys.Kept) (string, error) {
	key, err := kept.Bundle.Marshal()
	if err != nil {
		return "", err
	}
	sum := hmac.New(sha256.New, key)
	if err := json.NewEncoder(sum).Encode(executor.Work{Spec: spec, Inputs: d.Inputs, Store: d.Store}); err != nil {
		return "", err
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil)), nil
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
	return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s", strings.Join(assemble.Errors(problems), "\n"))
}
