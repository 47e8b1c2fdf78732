package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/journal"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/run"
	"lemnos.dev/lemnos/internal/executor"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/credentials"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/roster"
	"lemnos.dev/lemnos/internal/secrets"
)

// pass is one reconciliation of one cluster. Each stage fills in its fields.
type pass struct {
	*reconciler

	tc    *v1alpha1.TalosCluster
	place place

	// active is the run that applies the spec, and latest the last that did.
	active, latest *v1alpha1.RunnerConfig
	// guest names the request that has begun to change the cluster, and has not ended.
	guest string
	// idle is set if there is neither an active run nor a guest.
	idle bool
	runs []v1alpha1.RunnerConfig

	// pools are the NodePools that stand alone, and mirrors those of the spec's workers.
	pools, mirrors []v1alpha1.NodePool

	tenant *corev1.Namespace
	local  *executor.Journal
	copy   journal.Copy
	keys   *keys.Kept

	// valid is set if the spec has passed every check so far.
	valid    bool
	declared *desired.Declared
	assigned roster.Assignment
	desired  *desired.Desired
	configs  machineconfig.Cache
	provided provided
	// capi is set if the cluster is built on Cluster API.
	capi delegated

	// allow holds the consents of this pass beyond the standing ones.
	allow  []string
	review *run.Review
	// again, if set, asks for the next pass that soon, and no run starts before. soon only asks.
	again, soon time.Duration
}

// run returns the cluster's state. Its error is one too, if a stage stopped short.
func (p *pass) run(ctx context.Context) (*condition.State, error) {
	defer p.provided.close()
	// The runs come before the look, so that a look never misses what a run that has ended did.
	stages, decide := []func(context.Context) error{
		p.readRuns, p.holdPools, p.ensureTenant, p.readSecrets, p.readSpec, p.ensureSecrets, p.readRoster, p.connect, p.complete, p.ensureCredentials,
		p.look, p.admit, p.followMigrations, p.signalDrift, p.ensureChildren, p.settle,
	}, p.decide
	if p.tc.Spec.UsesCAPI() {
		stages, decide = []func(context.Context) error{
			p.readRuns, p.holdPools, p.ensureTenant, p.readCAPI, p.pause, p.readSecrets, p.readSpec, p.ensureSecrets, p.keepCAPI, p.lookThroughCAPI,
		}, p.decideWithCAPI
	}
	for _, stage := range stages {
		if err := stage(ctx); err != nil {
			return nil, p.abandon(ctx, err)
		}
	}
	return decide(ctx)
}

// abandon stops the run of an earlier spec when a pass ends at a fault. The edit
// may be the one that was meant to call it off.
func (p *pass) abandon(ctx context.Context, cause error) error {
	if _, fault := errors.AsType[*condition.State](cause); !fault || p.active == nil || p.active.Spec.Origin.Generation == p.tc.Generation {
		return cause
	}
	return cmp.Or(runs.Cancel(ctx, p.Client, p.active, "The spec has changed."), cause)
}

func (p *pass) set(kind string, holds bool, reason, format string, args ...any) {
	condition.Set(&p.tc.Status.Conditions, p.tc.Generation, kind, holds, reason, fmt.Sprintf(format, args...))
}

// ensureTenant makes the tenant namespace, and reads the journal's copy in it.
func (p *pass) ensureTenant(ctx context.Context) (err error) {
	name := v1alpha1.TenantNamespace(p.tc.Name)
	if p.tenant, err = desired.Tenant(ctx, p.Client, p.tc); err != nil {
		return err
	}
	if p.tenant == nil {
		p.tenant = &corev1.Namespace{ObjectMeta: env.Meta(p.tc, "", name)}
		if err := p.Client.Create(ctx, p.tenant); err != nil {
			return fmt.Errorf("create the namespace %s: %w", name, err)
		}
	}

	p.local = &executor.Journal{ConfigMaps: p.Core.ConfigMaps(name)}
	if p.copy, err = p.local.Read(); apierrors.IsNotFound(err) {
		err = p.Client.Create(ctx, &corev1.ConfigMap{ObjectMeta: env.Meta(p.tc, name, executor.JournalName)})
	}
	return err
}

func (p *pass) readSpec(ctx context.Context) (err error) {
	if p.declared, err = desired.Read(ctx, p.Env, p.tc, nil); err == nil {
		// It may have begun since the runs were read.
		p.tc.Status.Layers, p.guest = p.declared.Layers, cmp.Or(p.guest, p.declared.Underway)
		p.idle = p.active == nil && p.guest == ""
		err = hosts.CheckNamed(ctx, p.Cache, p.tc, p.declared.Cluster.Nodes)
	}
	return p.checked(err)
}

// checked notes what reading the spec has shown.
func (p *pass) checked(err error) error {
	if fault, ok := errors.AsType[*condition.State](err); ok {
		p.set(v1alpha1.ConditionTopologyValid, false, fault.Reason, "%s", fault.Message)
	}
	p.valid = err == nil
	return err
}

// readRoster finds the counted machines that there are.
func (p *pass) readRoster(ctx context.Context) error {
	r, err := desired.Roster(ctx, p.Client, p.tc)
	if err == nil {
		p.assigned, err = p.declared.Assign(r)
	}
	if err != nil {
		return err
	}
	if short := p.assigned.Lacking(false); short != nil {
		p.set(v1alpha1.ConditionMachinesCreated, false, short.Reason, "%s", short.Message)
		if short.Pool == plan.ControlPlanePool && short.Short == short.Size {
			return stateOf(short)
		}
	}
	return nil
}

func (p *pass) complete(context.Context) (err error) {
	p.desired, err = p.declared.Complete(p.keys, p.assigned)
	return p.checked(err)
}

func (p *pass) ensureCredentials(ctx context.Context) error {
	expires, err := credentials.Keeper{Env: p.Env, Cluster: p.tc, Secrets: p.keys.Bundle}.Ensure(ctx, p.desired.Cluster)
	if err == nil {
		p.noteCertificates(expires)
	}
	return err
}

func (p *pass) noteCertificates(expires time.Time) {
	p.tc.Status.Certificates = nil
	for _, e := range append(engine.Expiries(p.keys.Bundle, p.tc.Spec.ControlPlane.IsProvided()), secrets.Expiry{Name: v1alpha1.ClientCertificates, NotAfter: expires}) {
		p.tc.Status.Certificates = append(p.tc.Status.Certificates, v1alpha1.Certificate{Name: e.Name, NotAfter: metav1.NewTime(e.NotAfter)})
	}
}

// keepCredentials stands in for ensureCredentials in a pass that has not got that far.
func (p *pass) keepCredentials(ctx context.Context) error {
	if p.desired != nil || p.keys == nil || p.keys.Bundle == nil {
		return nil
	}
	expires, err := credentials.Keeper{Env: p.Env, Cluster: p.tc, Secrets: p.keys.Bundle}.Keep(ctx, false)
	if err == nil {
		p.noteCertificates(expires)
	}
	// The pass has a fault of its own to report.
	if errors.As(err, new(*condition.State)) {
		return nil
	}
	return err
}
