// Package delegate has Cluster API make and replace a cluster's machines. It plans what to
// ask for, asks, and follows; it calls no machine but to look at it.
//
// Whatever adds, replaces or removes machines is a step of a RunnerConfig, and so has
// its approval, its window and its place in the log. An error is a *condition.State if it
// is the input's fault.
package delegate

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	infrav1 "lemnos.dev/lemnos/api/infrastructure/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/engine/render"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/roster"
	"lemnos.dev/lemnos/internal/secrets"
	"lemnos.dev/lemnos/internal/version"
)

// What Lemnos notes on a TalosControlPlane or a MachineDeployment.
const (
	// talosAnnotation is the Talos of its templates.
	talosAnnotation = "lemnos.dev/talos-version"
	// declaredAnnotation is the spec's count as it was last written, and sizeAnnotation that
	// count after the requests since. resizedAnnotation names the last of those.
	declaredAnnotation = "lemnos.dev/declared-replicas"
	sizeAnnotation     = "lemnos.dev/replicas"
	resizedAnnotation  = "lemnos.dev/resized-by"
)

// revisionLabel is in each machine's config, by which a new Cluster knows it.
const revisionLabel = "lemnos.dev/revision"

// Target is what a cluster's objects in Cluster API should be, beside what they are.
type Target struct {
	*capi.State

	env      *env.Env
	tc       *v1alpha1.TalosCluster
	declared *desired.Declared
	secrets  *secrets.Bundle
	// request is nil for the spec alone.
	request v1alpha1.Request
	pools   []*pool
	// behind says where the spec would lower a version.
	behind []plan.Blocker

	// Digest changes with the spec, and not with the machines.
	Digest string
}

// pool is what a group should be.
type pool struct {
	roster.Group

	// live is nil if it has neither an object nor a machine.
	live              *capi.Group
	talos, kubernetes version.Version
	// template names both templates after all that is in them.
	template string
	config   capi.Config
	settings infrav1.MachineSettings
	secret   []byte
}

// Gather reads all that New takes.
func Gather(ctx context.Context, e *env.Env, tc *v1alpha1.TalosCluster, request v1alpha1.Request) (*Target, error) {
	declared, specErr := desired.Read(ctx, e, tc, request)
	kept, keysErr := keys.Require(ctx, e.Client, tc)
	state, stateErr := capi.Read(ctx, e.Client, tc)
	if err := cmp.Or(specErr, keysErr, stateErr); err != nil {
		return nil, err
	}
	return New(e, tc, declared, kept, state, request)
}

// New renders the templates, for the spec or with a request.
func New(e *env.Env, tc *v1alpha1.TalosCluster, declared *desired.Declared, kept *keys.Kept, state *capi.State, request v1alpha1.Request) (t *Target, err error) {
	t = &Target{State: state, env: e, tc: tc, declared: declared, secrets: kept.Bundle, request: request}
	if t.Digest, err = declared.Digest(kept); err != nil {
		return nil, err
	}
	specimens, err := declared.Specimens(kept)
	if err != nil {
		return nil, err
	}
	for _, g := range declared.Groups {
		p := &pool{Group: g, live: state.Group(g.Name)}
		t.chooseVersions(p)
		if err := t.describe(p, specimens); err != nil {
			return nil, err
		}
		t.pools = append(t.pools, p)
	}
	return t, t.checkIdentity()
}

// Cluster returns the checked spec.
func (t *Target) Cluster() *cluster.Cluster { return t.declared.Cluster }

// chooseVersions takes the highest of the spec's, a request's and what the pool has been given.
func (t *Target) chooseVersions(p *pool) {
	p.talos, p.kubernetes = p.Sample.Talos, t.Cluster().Kubernetes
	always, _ := plan.Standing(t.Cluster().Allow)
	if p.live.Exists() && !slices.Contains(always, plan.Allowance{What: plan.AllowDowngrade}) {
		t.keep(p, "Talos", &p.talos, p.live.Annotations[talosAnnotation])
		t.keep(p, "Kubernetes", &p.kubernetes, p.live.Kubernetes)
	}
	// No upgrade is for some kubelets alone, so a new pool follows the control planes.
	if len(t.pools) > 0 && !p.live.Exists() {
		p.kubernetes = t.pools[0].kubernetes
	}
	if upgrade, ok := t.request.(*v1alpha1.UpgradePolicy); ok && (len(upgrade.Spec.Pools) == 0 || slices.Contains(upgrade.Spec.Pools, p.Name)) {
		t.raise(p, "Talos", &p.talos, upgrade.Spec.TalosVersion)
		t.raise(p, "Kubernetes", &p.kubernetes, upgrade.Spec.KubernetesVersion)
	}
}

func (t *Target) keep(p *pool, what string, wanted *version.Version, given string) {
	if has, err := version.Parse(given); err == nil && has.Compare(*wanted) > 0 {
		if t.request == nil {
			t.noteBehind(p, what, has, *wanted, "Set that version in the spec, or allow the downgrade.", string(plan.AllowDowngrade))
		}
		*wanted = has
	}
}

func (t *Target) raise(p *pool, what string, wanted *version.Version, asked string) {
	if to, err := version.Parse(asked); err == nil && to.Compare(*wanted) < 0 {
		t.noteBehind(p, what, *wanted, to, "Make a downgrade in the cluster's spec.", "")
	} else if err == nil {
		*wanted = to
	}
}

func (t *Target) noteBehind(p *pool, what string, has, wanted version.Version, fix, allow string) {
	t.behind = append(t.behind, plan.Blocker{
		Reason: plan.ReasonSpecBehind, Detail: fmt.Sprintf("The pool %s has %s %s, ahead of %s. Nothing is downgraded.", p.Name, what, has, wanted), Fix: fix, Allow: allow,
	})
}

// describe renders a pool's templates, and refuses a config that differs from machine to machine.
func (t *Target) describe(p *pool, specimens *desired.Specimens) error {
	k := p.kubernetes
	versions := render.Versions{Talos: p.talos, APIServer: k, ControllerManager: k, Scheduler: k, Proxy: k, Kubelet: k, SchematicID: p.Sample.Image.SchematicID}
	var carried [2]render.Carried
	for i, name := range specimens.Names[p.Name] {
		var err error
		if carried[i], err = specimens.Carry(name, versions, t.tc.Name); err != nil {
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s: with capi, its config cannot be put in a template: %v.", p.Sample.Field, err)
		}
	}
	if !reflect.DeepEqual(carried[0], carried[1]) {
		return condition.Stalled(v1alpha1.ReasonInvalidSpec, "%s: with capi, a pool's machines share one template, so no patch can use a node's name or address.", p.Sample.Field)
	}

	p.secret, p.settings = carried[0].Secret, infrav1.MachineSettings{HostSelector: p.Source.Hosts.Selector}
	p.config = capi.Config{GenerateType: string(p.Sample.Role), TalosVersion: t.Cluster().Contract.MinorString(), Patches: carried[0].Patches}
	p.config.Hostname.Source = "MachineName"

	// It is keyed, since it covers secret values. Machines carry it, so it must be the same in every release.
	sum := hmac.New(sha256.New, t.secrets.Machinery().Certs.OS.Key)
	_ = json.NewEncoder(sum).Encode(struct { // It holds only scalars.
		Pool, Kubernetes string
		Selector         *metav1.LabelSelector
		Config           capi.Config
		Secret           []byte
	}{p.Name, k.String(), p.settings.HostSelector, p.config, p.secret})
	revision := fmt.Sprintf("r%x", sum.Sum(nil)[:5])
	p.template = capi.NameOf(t.tc, p.Name) + "-" + revision
	p.config.Patches = append(p.config.Patches, fmt.Sprintf("machine:\n    nodeLabels:\n        %s: %s\n", revisionLabel, revision))
	if len(p.secret) > 0 {
		p.settings.AdditionsSecretName = p.template
	}
	return nil
}

// checkIdentity refuses what no rollout could change.
func (t *Target) checkIdentity() error {
	has := t.State.Cluster
	if has == nil {
		return nil
	}
	want := t.cluster()
	for _, f := range []struct{ field, has, want string }{
		{"clusterEndpoint", has.Spec.ControlPlaneEndpoint.String(), want.Spec.ControlPlaneEndpoint.String()},
		{"podSubnets", has.Spec.ClusterNetwork.Pods.String(), want.Spec.ClusterNetwork.Pods.String()},
		{"serviceSubnets", has.Spec.ClusterNetwork.Services.String(), want.Spec.ClusterNetwork.Services.String()},
		{"dnsDomain", has.Spec.ClusterNetwork.ServiceDomain, want.Spec.ClusterNetwork.ServiceDomain},
		{"cni", has.Annotations[cniAnnotation], want.Annotations[cniAnnotation]},
	} {
		if f.has != f.want {
			return condition.Stalled(v1alpha1.ReasonInvalidSpec, "spec.%s: the cluster has %s, which cannot change. Put that back.", f.field, f.has)
		}
	}
	return nil
}

func (t *Target) pool(name string) *pool {
	if i := slices.IndexFunc(t.pools, func(p *pool) bool { return p.Name == name }); i >= 0 {
		return t.pools[i]
	}
	return nil
}
