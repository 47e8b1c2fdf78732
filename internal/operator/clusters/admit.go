package clusters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/joining"
	"lemnos.dev/lemnos/internal/operator/runs"
	"lemnos.dev/lemnos/internal/secrets"
)

// maxPerMachine is how many of one kubelet's requests a pass decides on.
const maxPerMachine = 5

// admit keeps what workers need of a control plane that is hosted or external. It
// writes nothing until the cluster's journal names this object as its manager.
func (p *pass) admit(ctx context.Context) error {
	if !p.desired.Cluster.IsProvided() {
		return nil
	}
	if p.provided.inside == nil || !p.review.Shared || p.review.Journal.Manager != runs.ManagerOf(p.tc) || p.blockedBy(plan.ReasonOtherSecrets) {
		p.set(v1alpha1.ConditionSignerReady, false, v1alpha1.ReasonWaitingForControlPlane, "The signer is looked after once the control plane answers, and is this cluster's.")
		return nil
	}
	stored := &corev1.Secret{ObjectMeta: env.Meta(p.tc, p.tenant.Name, joining.SignerName)}
	if err := p.Client.Get(ctx, client.ObjectKeyFromObject(stored), stored); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("read the Secret %s: %w", joining.SignerName, err)
	}
	machines := joining.Machines(p.desired.Cluster, p.assigned.Roster, p.review.Journal, stored.Data)
	pools := joining.Pools(p.desired.Cluster, machines)
	if err := p.countTokens(ctx, pools); err != nil {
		return err
	}
	return errors.Join(p.keepRights(ctx), p.keepSigner(ctx, stored, pools, machines), p.approveKubelets(ctx, machines))
}

// bundles returns the secrets whose tokens must work, those in use first.
func (p *pass) bundles() []*secrets.Bundle {
	if r := p.keys.Rotation; r != nil {
		return []*secrets.Bundle{p.keys.Bundle, r.From, r.To}
	}
	return []*secrets.Bundle{p.keys.Bundle}
}

// countTokens notes each token before it works, and ends those that are over.
func (p *pass) countTokens(ctx context.Context, pools []string) error {
	l := p.desired.Link
	for _, pool := range slices.Clone(l.Pools) {
		// That changes the digest, which would stop a run.
		if !slices.Contains(pools, pool) && !p.declared.IsFrozen(pool) && p.idle {
			l.Revoke(pool)
			p.again = time.Second
		}
	}
	l.Pools = slices.Compact(slices.Sorted(slices.Values(slices.Concat(l.Pools, pools))))

	var current []string
	for _, bundle := range p.bundles() {
		current = append(current, bundle.BootstrapTokenID())
	}
	for _, id := range l.Tokens {
		if slices.Contains(current, id) {
			continue
		}
		if err := p.provided.inside.Drop(ctx, joining.Token(id)); err != nil {
			return err
		}
	}
	l.Tokens = slices.Compact(slices.Sorted(slices.Values(current)))
	return l.Store(ctx, p.Client, p.tc)
}

func (p *pass) keepRights(ctx context.Context) (err error) {
	revocations, _ := json.Marshal(p.desired.Link.Provided.Revocations) // It holds only scalars.
	notice := map[string]string{facts.NoticeRevocations: string(revocations)}
	if hosted := p.provided.hosted; hosted != nil {
		notice[facts.NoticeVersion] = text(hosted.Settled())
	}
	// A rotation deletes the old bootstrap token in its own time, so only the newest is made.
	bundles := p.bundles()
	token := joining.Token(bundles[len(bundles)-1].Machinery().Secrets.BootstrapToken)
	for _, object := range append(joining.Rights(), token, joining.Notice(notice)) {
		err = errors.Join(err, p.provided.inside.Keep(ctx, object, true))
	}

	// As under a Talos control plane, the CNI is the user's to edit once it is there.
	var cni []runtime.Object
	if c := p.desired.Cluster; c.Provider == cluster.Hosted && c.CNI == v1alpha1.CNIFlannel {
		cni = joining.Flannel(c.PodSubnets)
	}
	for _, object := range cni {
		err = errors.Join(err, p.provided.inside.Keep(ctx, object, false))
	}
	return err
}

// dialled returns where workers look for their signer.
func (p *pass) dialled(ctx context.Context) []string {
	hosts, addresses := []string{p.desired.Cluster.Endpoint.Hostname()}, p.provided.said.Addresses
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	// Workers may resolve a name that the manager cannot. An address resolves to itself.
	resolved, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", hosts[0])
	for _, address := range slices.Concat(resolved, addresses) {
		hosts = append(hosts, address.Unmap().String())
	}
	return slices.Compact(slices.Sorted(slices.Values(hosts)))
}

func (p *pass) keepSigner(ctx context.Context, stored *corev1.Secret, pools []string, machines []joining.Machine) error {
	dialled := p.dialled(ctx)
	files := joining.Files{Secrets: p.bundles(), Hosts: dialled, Pools: pools, Revocations: p.desired.Link.Provided.Revocations, Machines: machines}
	if hosted := p.provided.hosted; hosted != nil {
		files.Hosts = slices.Concat(dialled, []string{hosted.Host()}, hosted.Names())
	}
	content, err := p.storeSigner(ctx, stored, files)
	if err == nil && p.desired.Cluster.Provider == cluster.External {
		err = p.deploySigner(ctx, content)
	}
	if err != nil {
		return err
	}

	if err := engine.Signs(ctx, p.keys.Bundle, dialled); err != nil {
		p.set(v1alpha1.ConditionSignerReady, false, string(plan.ReasonUnreachable), "No signer answers the manager: %v. A worker that reaches none has no Talos API, at first or within a day.", err)
		p.within(p.Poll(p.since(v1alpha1.ConditionSignerReady)))
	} else {
		p.set(v1alpha1.ConditionSignerReady, true, v1alpha1.ReasonSucceeded, "A signer answers with the cluster's certificate.")
	}
	return nil
}

// storeSigner writes the Secret that a sidecar mounts, and that an external cluster gets a copy of.
func (p *pass) storeSigner(ctx context.Context, s *corev1.Secret, files joining.Files) (_ map[string][]byte, err error) {
	earlier := s.Data
	switch s.Data, err = files.Write(earlier, time.Now()); {
	case err != nil:
	case s.ResourceVersion == "":
		err = p.Client.Create(ctx, s)
	case !maps.EqualFunc(earlier, s.Data, slices.Equal):
		err = p.Client.Update(ctx, s)
	}
	if err != nil {
		return nil, fmt.Errorf("keep the Secret %s: %w", joining.SignerName, err)
	}
	return s.Data, nil
}

func (p *pass) deploySigner(ctx context.Context, files map[string][]byte) error {
	inside := p.provided.inside
	if err := inside.Keep(ctx, joining.SignerSecret(files), true); err != nil {
		return err
	}
	if p.tc.Spec.ControlPlane.External.Signer == v1alpha1.SignerManual {
		return inside.Drop(ctx, joining.SignerDaemonSet(""))
	}
	image, err := p.signerImage()
	if err != nil {
		return err
	}
	return inside.Keep(ctx, joining.SignerDaemonSet(image), true)
}

// approveKubelets denies nothing. Somebody else may be the judge of other Nodes, and a machine may yet get its address.
func (p *pass) approveKubelets(ctx context.Context, machines []joining.Machine) error {
	requests, err := p.provided.inside.OpenRequests(ctx)
	if err != nil {
		return fmt.Errorf("list the kubelets' requests for certificates: %w", err)
	}
	judge := joining.Judge{Machines: machines, Reserved: append(slices.Clip(p.provided.said.Addresses), p.provided.said.Service), Ask: p.asker(ctx)}
	judged := map[string]int{}
	// A kubelet waits only for its latest request.
	slices.SortFunc(requests, joining.NewestFirst)
	for i := range requests {
		request := &requests[i]
		m := judge.Requester(request)
		if m == nil || judged[m.Name] == maxPerMachine {
			continue
		}
		judged[m.Name]++
		if refusal := judge.Check(m, request); refusal != nil {
			p.Events.Eventf(p.tc, nil, corev1.EventTypeWarning, "CertificateNotApproved", "Reconcile", "The request %s of the kubelet on %s is left pending: %v.", request.Name, m.Name, refusal)
			p.within(p.Poll(request.CreationTimestamp.Time))
		} else if err := p.provided.inside.Approve(ctx, request, "It asks only for the names and addresses of the Talos machine "+m.Name+"."); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("approve the request %s: %w", request.Name, err)
		}
	}
	return nil
}

// asker gives all the machines together a bounded time.
func (p *pass) asker(ctx context.Context) func(joining.Machine) ([]netip.Addr, error) {
	deadline := time.Now().Add(30 * time.Second)
	return func(m joining.Machine) ([]netip.Addr, error) {
		ctx, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		sight, err := engine.NewSight(p.keys.Bundle)
		if err != nil {
			return nil, err
		} else if len(m.Addresses) == 0 {
			return nil, errors.New("its backend has yet to say where it is")
		}
		return sight.Addresses(ctx, m.Addresses[0])
	}
}
