package runs

import (
	"cmp"
	"context"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/request"
	"lemnos.dev/lemnos/internal/secrets"
)

// work is what an executor is given.
type work struct {
	packed []byte
	// issue is nil for an operation that has the secrets, and so issues its own credentials.
	issue func() ([]byte, error)
	store *executor.StoreAccess
}

// prepare gathers a run's work. The error is a *condition.State if the cluster's
// spec is no longer what the run was planned with.
func (t *turn) prepare(ctx context.Context) (*work, error) {
	if t.run.Spec.Pack != nil {
		return t.preparePack(ctx)
	}
	d, err := desired.Gather(ctx, t.Env, t.tc, t.request)
	if err != nil {
		return nil, err
	}
	spec := t.run.Spec
	if spec.Digest != "" && spec.Digest != d.Digest {
		return nil, condition.Idle(v1alpha1.ReasonCancelled, "The spec has changed.")
	}

	w := executor.Work{
		Format: executor.Format, Cluster: t.tc.Name, Spec: d.Spec, Inputs: d.Inputs, Store: d.Store, Manager: ManagerOf(t.tc), Awaited: d.Assigned.Awaited, Leaving: d.Assigned.Leaving,
		Operation: spec.Operation, Needs: spec.Needs, Listed: executor.Listed{Steps: spec.Steps, Exact: spec.Exact},
		BackupID: spec.BackupID, Approval: spec.ApprovalReason, ApprovedBy: t.approver(), Kubernetes: d.Link.Kubernetes(), Delegates: t.tc.Spec.UsesCAPI(),
	}
	if err := t.assign(ctx, &w, d); err != nil {
		return nil, err
	}
	out := &work{store: cmp.Or(d.Store, &executor.StoreAccess{})}
	if !executor.NeedsSecrets(spec.Operation) {
		out.issue = t.issuer(d.Keys.Bundle)
		withhold(&w)
	} else if w.Secrets, err = d.Keys.Bundle.Marshal(); err == nil && d.Keys.Rotation != nil {
		w.Rotation, err = d.Keys.Rotation.Marshal()
	}
	if err == nil {
		out.packed, err = w.Encode()
	}
	return out, err
}

// assign says what the work is to do. New keys are stored before it has them.
func (t *turn) assign(ctx context.Context, w *executor.Work, d *desired.Desired) error {
	if t.request == nil {
		w.Parts = make([]plan.Options, 1)
		for _, entry := range t.run.Spec.Allow {
			allowance, err := plan.ParseAllowance(entry)
			if err != nil {
				return err
			}
			w.Parts[0].Allow = append(w.Parts[0].Allow, allowance)
		}
		return nil
	}
	if w.Parts = d.Intent.Parts; IsJournalled(t.request, w.Operation) && w.Operation.Disrupts() {
		w.Request = request.Key(t.request)
	}
	// Its own first step changes what it was planned on.
	if bundle := d.Intent.Bundle; bundle != nil && w.Operation.Disrupts() && len(t.run.Status.Steps) == 0 && !HasActed(t.request) {
		w.Basis = bundle.Basis
	}
	if w.Operation == v1alpha1.OperationRotate {
		return d.Keys.Stage(ctx, t.Client, w.Parts[0].Request.Key, t.run.Name)
	}
	return nil
}

func (t *turn) issuer(bundle *secrets.Bundle) func() ([]byte, error) {
	operation, ttl := t.run.Spec.Operation, t.RunCredentialTTL
	return func() ([]byte, error) { return executor.Issue(operation, bundle, time.Now(), ttl) }
}

// withhold takes out the secrets that an operation without configs has no use for.
func withhold(w *executor.Work) {
	sealed := cluster.Inputs{Values: w.Inputs.Values, Patches: map[diag.Path]cluster.Content{}, Hardening: w.Inputs.Hardening}
	for field, patch := range w.Inputs.Patches {
		if sealed.Patches[field] = patch; len(patch.Hidden) > 0 {
			sealed.Patches[field] = cluster.Content{Sealed: true}
		}
	}
	// The nodes' addresses may be among the values.
	if !w.Spec.Template {
		sealed.Values = map[string]cluster.Value{}
		for name := range w.Inputs.Values {
			sealed.Values[name] = cluster.Value{Text: cluster.StandIn(name), Sealed: true}
		}
	}
	if w.Inputs = sealed; w.Operation != v1alpha1.OperationSnapshot {
		w.Spec.Backup, w.Store = nil, nil
	}
}
