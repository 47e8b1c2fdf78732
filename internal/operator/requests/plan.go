package requests

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/operator/runs"
)

// patience is how long a request waits for a blocker that time may lift. Any
// longer, and it would strike when nobody expects it.
const patience = 10 * time.Minute

// refusal is a fault that ends a request.
type refusal struct{ reason, message string }

func (r *refusal) Error() string { return r.message }

func refuse(reason, format string, args ...any) error {
	return &refusal{reason, fmt.Sprintf(format, args...)}
}

// planning is one plan for a request.
type planning struct {
	*turn
	run.Preview

	desired *desired.Desired
	// blind is set if the steps depend on a set that only a Job can read.
	blind bool
}

// plan gives the request a run for the parts that are left, or ends it.
func (t *turn) plan(ctx context.Context, parts []plan.Options) (*condition.State, error) {
	p, err := t.preview(ctx, parts)
	if err == nil {
		err = cmp.Or(p.awaitEdit(ctx), p.check())
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		return t.fail(ctx, r.reason, r.message)
	} else if err != nil {
		return nil, err
	}
	if t.status.BlockedSince = nil; len(p.Plan.Steps) == 0 && !p.blind {
		return t.succeed(ctx, "There was nothing to do.")
	}
	return t.start(ctx, p.runSpec())
}

// start gives the request its next run.
func (t *turn) start(ctx context.Context, spec v1alpha1.RunnerConfigSpec) (*condition.State, error) {
	in := t.intent
	spec.Operation, spec.Origin, spec.Attempt = in.Operation, t.origin(), t.status.Attempts
	// Only a version that the whole cluster is asked to run begins a revision of its log.
	if in.Operation != v1alpha1.OperationUpgrade || len(in.Parts[0].Nodes)+len(in.Parts[0].Pools) > 0 || !slices.Contains(in.Parts[0].Only, plan.AspectTalos) {
		spec.TalosVersion = ""
	}
	m := env.Meta(t.tc, t.tc.Namespace, t.runName(t.status.Attempts))
	m.Finalizers, m.OwnerReferences = []string{v1alpha1.Finalizer}, []metav1.OwnerReference{*metav1.NewControllerRef(t.request, v1alpha1.GroupVersion.WithKind(t.kind))}

	// An approval that is there was given to another plan, or to none.
	if err := t.dropApproval(ctx); err != nil {
		return nil, err
	}
	created := &v1alpha1.RunnerConfig{ObjectMeta: m, Spec: spec}
	if err := t.Client.Create(ctx, created); err != nil {
		return nil, fmt.Errorf("create a RunnerConfig: %w", err)
	}
	return t.follow(ctx, created)
}

func (t *turn) preview(ctx context.Context, parts []plan.Options) (p *planning, err error) {
	p = &planning{turn: t}
	for _, part := range parts {
		if b := plan.NotOurs(cluster.ProviderOf(&t.tc.Spec.ControlPlane), part.Request); b != nil {
			return nil, refuse(string(b.Reason), "%s", executor.Explain(*b))
		}
	}
	if err := p.refuseOwnCluster(ctx); err != nil {
		return nil, err
	}
	if err := p.gather(ctx); err != nil {
		return nil, err
	}
	config, err := p.desired.Config(t.localJournal(), plan.Operator{Manager: runs.ManagerOf(t.tc)})
	if err == nil {
		config.Options = parts[0]
		err = cmp.Or(p.useStore(ctx, &config), p.useKeys(&config))
	}
	if err != nil {
		return nil, err
	}
	e, err := engine.New(ctx, config)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if p.Preview, err = e.Preview(ctx, parts); errors.As(err, new(plan.OptionError)) {
		if p.intent.Operation == v1alpha1.OperationDecommission {
			err = fmt.Errorf("%w. One that Lemnos does not own can only be taken out of the spec", err)
		}
		return nil, refuse(v1alpha1.ReasonReferenceMissing, "It names what is not there: %v.", err)
	}
	return p, err
}

// gather reads the cluster as the request would have it, and finds whose fault it is if that fails.
func (p *planning) gather(ctx context.Context) (err error) {
	p.desired, err = desired.Gather(ctx, p.Env, p.tc, p.request)
	fault, ok := errors.AsType[*condition.State](err)
	if !ok || !fault.IsStalled() {
		return err
	}
	if _, err := desired.Gather(ctx, p.Env, p.tc, nil); err != nil {
		return condition.Waiting(fault.Reason, "It waits for the cluster's spec to be put right. %v", err)
	}
	return refuse(fault.Reason, "%s", fault.Message)
}

// refuseOwnCluster keeps the operator from cutting itself off. The role is only
// what the spec says, so the CA of the cluster that it runs on is compared too.
func (p *planning) refuseOwnCluster(ctx context.Context) error {
	if p.intent.Command == "" {
		return nil
	}
	kept, err := keys.Require(ctx, p.Client, p.tc)
	if err != nil {
		return err
	}
	var root corev1.ConfigMap
	if err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.tc.Namespace, Name: "kube-root-ca.crt"}, &root); err != nil {
		return fmt.Errorf("read the management cluster's CA: %w", err)
	}
	if p.tc.Spec.Role != v1alpha1.RoleManagement && !bytes.Contains([]byte(root.Data["ca.crt"]), bytes.TrimSpace(kept.Bundle.KubernetesCA())) {
		return nil
	}
	return refuse(v1alpha1.ReasonRefused, "The operator runs on this cluster, and would be cut off half way. With the cluster file and its secrets, run: %s", p.intent.Command)
}

// useKeys plans a rotation with keys that are thrown away. Its run gets others.
func (p *planning) useKeys(config *engine.Config) error {
	if config.Keys = (executor.ManagersKeys{}); p.intent.Operation != v1alpha1.OperationRotate || config.Rotation != nil {
		return nil
	}
	rotation, err := config.Secrets.Rotate(config.Options.Request.Key, time.Now())
	config.Rotation = &plan.Rotation{Rotation: rotation}
	return err
}

// awaitEdit keeps a request from delivering an edit of the spec that has yet to get its
// own window or approval. Every step sends a whole config.
func (p *planning) awaitEdit(ctx context.Context) error {
	var own v1alpha1.RunnerConfig
	if !p.intent.FollowsSpec() || p.status.StartedAt != nil || p.tc.Status.Run == "" || runs.Imports(p.tc) {
		return nil
	} else if err := p.Client.Get(ctx, client.ObjectKey{Namespace: p.tc.Namespace, Name: p.tc.Status.Run}, &own); err != nil || own.Status.Phase.Ended() {
		return client.IgnoreNotFound(err)
	}
	for _, edit := range own.Spec.Steps {
		changesConfig := edit.Action == string(plan.UpdateConfig) || edit.Action == string(plan.StageConfig)
		if changesConfig && slices.ContainsFunc(p.Plan.Steps, func(s plan.Step) bool { return s.Node == edit.Node && s.Action != plan.Remove }) {
			return condition.Waiting(v1alpha1.ReasonEditPending, "It would also deliver an edit of the spec to %s, which waits in the run %s. Let that run go first, or take the edit back.", edit.Node, own.Name)
		}
	}
	return nil
}

// check returns why the plan must not run. A request does all that it was asked
// for, or does not begin.
func (p *planning) check() error {
	operation, blockers := p.intent.Operation, p.Plan.Blockers
	if manager := p.Journal.Manager; runs.Suspends(operation) && manager.ID != "" && manager != runs.ManagerOf(p.tc) {
		return condition.Stalled(string(plan.ReasonManagedElsewhere), "It waits until this TalosCluster manages the cluster. See its status.")
	}
	if len(blockers) == 0 || operation == v1alpha1.OperationRestore && len(p.Plan.Steps) > 0 {
		return p.checkBundle()
	}

	p.status.BlockedSince = cmp.Or(p.status.BlockedSince, new(metav1.Now()))
	i := slices.IndexFunc(blockers, runs.Lasts)
	if i < 0 && time.Since(p.status.BlockedSince.Time) < patience {
		p.again = p.Poll(p.status.BlockedSince.Time)
		return condition.Waiting(string(blockers[0].Reason), "%s", executor.Explain(blockers[0]))
	}
	b := blockers[max(i, 0)]
	if b.Allow != "" {
		return refuse(string(b.Reason), "%s To allow it, make a request with %q in spec.allow.", executor.Explain(b), b.Allow)
	}
	return refuse(string(b.Reason), "%s", executor.Explain(b))
}

func (p *planning) checkBundle() error {
	switch bundle := p.intent.Bundle; {
	case bundle == nil:
		return nil
	case bundle.Format > v1alpha1.BundleFormat:
		return refuse(v1alpha1.ReasonInvalidSpec, "It has the format %d, and this release reads up to %d.", bundle.Format, v1alpha1.BundleFormat)
	// Its own first step changes what it was planned on.
	case p.Basis != bundle.Basis && !runs.HasActed(p.request), !(executor.Listed{Steps: bundle.Steps, Exact: true}).Covers(p.Plan):
		return refuse(string(plan.ReasonPlanStale), "%s", executor.Explain(*executor.Stale()))
	}
	return nil
}

func (p *planning) runSpec() v1alpha1.RunnerConfigSpec {
	in, c := p.intent, p.desired.Cluster
	spec := runs.SpecOf(p.tc, c, p.Plan, p.Status.Machines)
	spec.ApprovalReason = cmp.Or(in.Approval, runs.Destruction(spec.Steps), runs.Manual(c, p.Plan, p.Status.Machines))
	// What a restore does once etcd is back cannot be listed before.
	spec.Exact = spec.Exact && !in.Operation.TakesOver() && in.Operation != v1alpha1.OperationReplace && !p.blind || in.Bundle != nil && int(spec.StepCount) == len(spec.Steps)

	for _, a := range in.Parts[0].Allow {
		spec.Allow = append(spec.Allow, a.String())
	}
	if in.FollowsSpec() {
		if spec.Digest = p.desired.Digest; runs.Imports(p.tc) {
			spec.ApprovalReason = cmp.Or(spec.ApprovalReason, "The running cluster differs from the spec, and this may carry some of that along.")
		}
	}
	if in.Source != nil {
		spec.BackupID, spec.Store = p.status.Backup.ID, p.status.Backup.Store
	}
	if p.blind {
		if spec.Summary = "the configs of " + spec.BackupID; runs.HasManual(c) {
			spec.ApprovalReason = "It changes running nodes, by steps that only a Job can read from the volume, and the rollout's approval is manual."
		}
	}
	// What follows a step that was left half way is planned afterwards, and is approved then.
	if !in.Operation.TakesOver() && !p.blind && !slices.ContainsFunc(p.Plan.Steps, func(s plan.Step) bool { return s.Action != plan.Finish }) && spec.ApprovalReason != "" {
		spec.ApprovalReason, spec.Exact = "", true
	}
	return spec
}

// runName is the same after a crash, so that no attempt gets two runs.
func (t *turn) runName(attempt int32) string {
	sum := sha256.Sum256(fmt.Appendln(nil, t.request.GetUID(), attempt))
	return fmt.Sprintf("%s-%x", t.tc.Name, sum[:5])
}

func (t *turn) dropApproval(ctx context.Context) error {
	bare, _ := t.request.DeepCopyObject().(client.Object)
	delete(bare.GetAnnotations(), v1alpha1.ApprovedAnnotation)
	if delete(bare.GetAnnotations(), v1alpha1.ApprovedByAnnotation); len(bare.GetAnnotations()) == len(t.request.GetAnnotations()) {
		return nil
	}
	if err := t.Client.Patch(ctx, bare, client.MergeFrom(t.request)); err != nil {
		return fmt.Errorf("remove an earlier approval: %w", err)
	}
	return nil
}
