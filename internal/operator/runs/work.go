package runs

import (
	"context"
	"errors"
	"time"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/secrets"
)

// work is what an executor is given.
type work struct {
	packed []byte
	// issue is nil for an operation that has the secrets, and so issues its own credentials.
	issue func() ([]byte, error)
}

// prepare gathers a run's work. The error is a *condition.State if the cluster's
// spec is no longer what the run was planned with.
func (t *turn) prepare(ctx context.Context) (*work, error) {
	declared, specErr := desired.Read(ctx, t.Client, t.tc)
	assigned, hostsErr := hosts.Assigned(ctx, t.Client, t.tc)
	bundle, secretsErr := t.secrets(ctx)
	if err := errors.Join(specErr, hostsErr, secretsErr); err != nil {
		return nil, err
	}
	complete, err := declared.Complete(bundle, assigned.Nodes)
	if err != nil {
		return nil, err
	}
	spec := t.run.Spec
	if spec.Digest != "" && spec.Digest != complete.Digest {
		return nil, condition.Idle(v1alpha1.ReasonCancelled, "The spec has changed.")
	}

	w := executor.Work{
		Format: executor.Format, Cluster: t.tc.Name, Spec: complete.Spec, Inputs: declared.Inputs, Store: declared.Store, Manager: ManagerOf(t.tc),
		Operation: spec.Operation, Allow: spec.Allow, Needs: spec.Needs, Awaited: assigned.Awaited(), Listed: executor.Listed{Steps: spec.Steps, Exact: spec.Exact},
	}
	out := &work{}
	if executor.NeedsSecrets(spec.Operation) {
		w.Secrets, err = bundle.Marshal()
	} else {
		out.issue = t.issuer(bundle)
		withhold(&w)
	}
	if err == nil {
		out.packed, err = w.Encode()
	}
	return out, err
}

func (t *turn) secrets(ctx context.Context) (*secrets.Bundle, error) {
	bundle, _, err := desired.Owned(ctx, t.Client, t.tc)
	if err == nil && bundle == nil {
		return nil, condition.Idle(v1alpha1.ReasonSecretsMissing, "The cluster's secrets are missing.")
	}
	return bundle, err
}

func (t *turn) issuer(bundle *secrets.Bundle) func() ([]byte, error) {
	operation, ttl := t.run.Spec.Operation, t.RunCredentialTTL
	return func() ([]byte, error) { return executor.Issue(operation, bundle, time.Now(), ttl) }
}

// withhold takes out the secrets that an operation without configs has no use for.
func withhold(w *executor.Work) {
	sealed := cluster.Inputs{Values: w.Inputs.Values, Patches: map[diag.Path]cluster.Content{}}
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
