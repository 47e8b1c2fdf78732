package clusters

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/desired"
	"lemnos.dev/lemnos/internal/operator/hosts"
	"lemnos.dev/lemnos/internal/operator/keys"
	"lemnos.dev/lemnos/internal/secrets"
)

// readSecrets comes before the spec is read, since a rotation goes on whatever that says.
func (p *pass) readSecrets(ctx context.Context) (err error) {
	if p.keys, err = keys.Read(ctx, p.Client, p.tc); err != nil {
		return err
	}
	return p.keys.Follow(ctx, p.Client, p.copy.Current.Rotation)
}

// ensureSecrets checks the secrets that Lemnos keeps, or else seeds or makes them.
func (p *pass) ensureSecrets(ctx context.Context) (err error) {
	seed, seedErr := desired.Seed(ctx, p.Client, p.tc)
	fault, faulty := errors.AsType[*condition.State](seedErr)
	switch {
	case seedErr != nil && (p.keys.Bundle == nil || !faulty):
		return seedErr
	// Until a machine has met them, a seed that was wrong can be put right.
	case seed != nil && (p.keys.Bundle == nil || p.pin() == "" && !seed.Equal(p.keys.Bundle)):
		if err = p.fits(seed); err == nil {
			err = p.store(ctx, seed)
		}
	case p.keys.Bundle == nil:
		err = p.generate(ctx)
	case seed != nil && !seed.Equal(p.keys.Bundle) && p.rotatedTo(ctx, seed):
		err = p.replace(ctx, seed)
	default:
		err = p.fits(p.keys.Bundle)
	}
	if err == nil {
		p.compareWith(seed, fault)
	}
	return err
}

func (p *pass) compareWith(seed *secrets.Bundle, fault *condition.State) {
	const export = "`lemnos secrets export` gets those in use into Git."
	switch {
	case fault != nil:
		p.set(v1alpha1.ConditionSecretsInSync, false, fault.Reason, "%s %s", fault.Message, export)
	case seed == nil:
		p.set(v1alpha1.ConditionSecretsInSync, false, v1alpha1.ReasonNotExported, "The spec refers to no copy of the secrets. %s", export)
	case !seed.Equal(p.keys.Bundle):
		p.set(v1alpha1.ConditionSecretsInSync, false, v1alpha1.ReasonStaleCopy, "The referenced Secret differs from the secrets in use, and is ignored unless the control planes have its keys. %s", export)
	default:
		p.set(v1alpha1.ConditionSecretsInSync, true, v1alpha1.ReasonSucceeded, "The referenced Secret has the secrets in use.")
	}
}

// rotatedTo reports whether most control planes hold just the keys of a seed
// and none holds others, as after a rotation from the command line. Only the machines can overrule the pin.
func (p *pass) rotatedTo(ctx context.Context, seed *secrets.Bundle) bool {
	var addresses []netip.Addr
	for _, n := range p.declared.Cluster.ControlPlanes() {
		addresses = append(addresses, n.Address)
	}
	if r, err := desired.Roster(ctx, p.Client, p.tc); err == nil {
		for _, m := range r.MachinesOf(plan.ControlPlanePool) {
			if address, err := netip.ParseAddr(m.Address); err == nil {
				addresses = append(addresses, address)
			}
		}
	}
	sight, err := engine.NewSight(seed, p.declared.Cluster.TalosEndpoints...)
	if err != nil || len(addresses) == 0 || p.keys.Rotation != nil || seed.ClusterID() != p.keys.Bundle.ClusterID() {
		return false
	}
	witnesses := 0
	for _, m := range sight.Look(ctx, addresses...) {
		if m.State == facts.Unreachable || m.State == facts.Maintenance {
			continue
		}
		if m.Config == nil || m.Config.TrustsMore() {
			return false
		}
		if live, err := secrets.Parse(m.Config.SecretsBundle()); err != nil || !live.Equal(seed) {
			return false
		}
		witnesses++
	}
	return witnesses > len(addresses)/2
}

func (p *pass) replace(ctx context.Context, seed *secrets.Bundle) error {
	if err := p.store(ctx, seed); err != nil {
		return err
	}
	p.Events.Eventf(p.tc, nil, corev1.EventTypeNormal, "SecretsReplaced", "Reconcile", "The control planes have the keys of the referenced Secret, which are now those in use.")
	if err := p.bind(ctx); err != nil {
		return err
	}
	return p.fits(seed)
}

// pin returns the fingerprint of the secrets that the cluster is bound to, if it is.
func (p *pass) pin() string {
	return cmp.Or(p.keys.Secret.Annotations[keys.PinAnnotation], p.tenant.Annotations[keys.PinAnnotation], p.tc.Status.CAFingerprint)
}

// fits refuses the secrets of another cluster. The spec's word settles it, which
// is how secrets that were rotated elsewhere are brought in.
func (p *pass) fits(bundle *secrets.Bundle) error {
	switch has, declared, pinned := bundle.Fingerprint(), p.declared.Cluster.CAFingerprint, p.pin(); {
	// Git has yet to hear of a rotation.
	case has == pinned && p.keys.WasOnce(declared):
	case declared != "" && declared != has:
		return condition.Stalled(v1alpha1.ReasonSecretsRefused, "The secrets have the Talos CA %s, and spec.caFingerprint is %s. Use this cluster's own secrets. "+
			"To have a rotated CA taken on trust, delete the Secret %s.", has, declared, v1alpha1.SecretsName(p.tc.Name))
	case declared == "" && pinned != "" && pinned != has:
		return condition.Stalled(v1alpha1.ReasonSecretsRefused, "The secrets have the Talos CA %s, and this cluster's is %s. "+
			"Use its own secrets or, if that CA was rotated, set spec.caFingerprint to the new one.", has, pinned)
	}
	return nil
}

// store pins what takes the place of pinned secrets.
func (p *pass) store(ctx context.Context, bundle *secrets.Bundle) error {
	return p.keys.Store(ctx, p.Client, bundle, p.pin() != "")
}

// generate makes the secrets of a new cluster, if nothing says that it has had any.
func (p *pass) generate(ctx context.Context) error {
	const never = "They are never made again, since new ones would lock you out. Name a copy in spec.secrets.secretRef."
	c := p.declared.Cluster
	switch {
	case p.pin() != "" || c.CAFingerprint != "" || p.copy.Current.Cluster != "":
		return condition.Stalled(v1alpha1.ReasonSecretsMissing, "The Secret %s with the cluster's secrets is missing. %s", v1alpha1.SecretsName(p.tc.Name), never)
	case p.tc.Spec.Secrets == nil || !p.tc.Spec.Secrets.Generate || p.tc.Spec.Mode == v1alpha1.ModeImport:
		return condition.Stalled(v1alpha1.ReasonSecretsMissing, "Set spec.secrets.secretRef or, for a new cluster, spec.secrets.generate.")
	case p.tc.Spec.Suspend:
		return condition.Idle(v1alpha1.ReasonSuspended, "No secrets are made while the cluster is suspended.")
	}

	doubt, err := hosts.Doubt(ctx, p.Env, p.tc, p.declared.Groups)
	if err == nil {
		err = p.allBlank(ctx)
	}
	if err == nil && doubt == "" {
		doubt, err = p.doubtEndpoint(ctx)
	}
	if err != nil {
		return err
	}
	if doubt != "" {
		return condition.Waiting(v1alpha1.ReasonSecretsRefused, "No secrets are made while %s. If the cluster exists, name its secrets in spec.secrets.secretRef.", doubt)
	}

	bundle, err := secrets.Generate(time.Now(), c.Contract)
	if err == nil {
		err = p.store(ctx, bundle)
	}
	if err != nil {
		return err
	}
	p.Events.Eventf(p.tc, nil, corev1.EventTypeNormal, "SecretsGenerated", "Reconcile", "The cluster's secrets are made. Keep a copy with `lemnos secrets export %s`.", p.tc.Name)
	return p.bind(ctx)
}

// allBlank fails unless no named node has a config, and every control plane says so.
func (p *pass) allBlank(ctx context.Context) error {
	sight, err := engine.NewSight(nil)
	if err != nil {
		return err
	}
	nodes := p.declared.Cluster.Nodes
	var addresses []netip.Addr
	for _, n := range nodes {
		addresses = append(addresses, n.Address, cmp.Or(n.InitialAddress, n.Address))
	}
	seen := sight.Look(ctx, addresses...)
	var silent error
	for i, n := range nodes {
		switch home, initial := seen[2*i], seen[2*i+1]; {
		case home.State == facts.Foreign || initial.State == facts.Foreign:
			return condition.Stalled(v1alpha1.ReasonSecretsRefused, "No secrets are made, because %s belongs to a cluster already. Name that cluster's secrets in spec.secrets.secretRef.", n.Name)
		case n.Role == cluster.ControlPlane && home.State != facts.Maintenance && initial.State != facts.Maintenance:
			silent = condition.Waiting(string(plan.ReasonUnreachable), "No secrets are made until %s is seen in maintenance mode: %s.", n.Name, initial.Problem)
		}
	}
	return silent
}

// bind marks the secrets as the cluster's for good.
func (p *pass) bind(ctx context.Context) error {
	fingerprint := p.keys.Bundle.Fingerprint()
	for object, m := range map[client.Object]*metav1.ObjectMeta{p.keys.Secret: &p.keys.Secret.ObjectMeta, p.tenant: &p.tenant.ObjectMeta} {
		if m.Annotations[keys.PinAnnotation] == fingerprint {
			continue
		}
		metav1.SetMetaDataAnnotation(m, keys.PinAnnotation, fingerprint)
		if err := p.Client.Update(ctx, object); err != nil {
			return fmt.Errorf("note the CA's fingerprint on %s: %w", m.Name, err)
		}
	}
	p.tc.Status.CAFingerprint = fingerprint
	return nil
}
