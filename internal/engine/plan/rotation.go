package plan

import (
	"encoding/base64"
	"slices"

	"github.com/siderolabs/crypto/x509"

	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/machineconfig"
	"lemnos.dev/lemnos/internal/secrets"
)

// Stage is one pass of a rotation over the nodes. None begins before every node
// has completed the one before.
type Stage string

// The stages.
const (
	// StageTrust adds the new CA to those that are accepted.
	StageTrust Stage = "trust"
	// StageIssue makes it the issuing CA, and the old one merely accepted.
	StageIssue Stage = "issue"
	// StageDrop removes the old CA.
	StageDrop Stage = "drop"
	// StagePrepare saves the new tokens for each worker's next boot. One that
	// booted with the old, once no control plane takes them, would be locked out.
	StagePrepare Stage = "prepare"
	// StageCutover replaces a key of which Talos holds only one.
	StageCutover Stage = "cutover"
	// StageDaemons restarts the pods of DaemonSets, which the others need in
	// order to start, and StagePods those others.
	StageDaemons Stage = "daemons"
	StagePods    Stage = "pods"
	// StageRevoke deletes the old bootstrap token.
	StageRevoke Stage = "revoke"
)

var stagesOf = map[secrets.Key][]Stage{
	secrets.TalosCA:        {StageTrust, StageIssue, StageDrop},
	secrets.KubernetesCA:   {StageTrust, StageIssue, StageDaemons, StagePods, StageDrop},
	secrets.ServiceAccount: {StageCutover, StageDaemons, StagePods},
	secrets.Tokens:         {StagePrepare, StageCutover, StageRevoke},
}

// Rotation is a change of keys that the front end holds.
type Rotation struct {
	*secrets.Rotation

	// Staged is set if the front end has stored it, and so it may have begun.
	Staged bool
}

// rotation is what a Rotation means for machine configs.
type rotation struct {
	Rotation

	id     string
	stages []Stage
	// keys holds what a config has before the first stage, and after each.
	keys course
	// pools holds that for each pool, if they have tokens of their own.
	pools map[string]course
}

// course is the keys of one config through a rotation.
type course []*machineconfig.Keys

func newRotation(r *Rotation, c *cluster.Cluster) *rotation {
	if r == nil {
		return nil
	}
	out := &rotation{Rotation: *r, id: r.ID(), stages: stagesOf[r.Key], pools: map[string]course{}}
	out.keys = out.course(func(bundle, accepted *secrets.Bundle) *machineconfig.Keys { return keysIn(r.Key, bundle, accepted) })
	if !c.IsProvided() || r.Key != secrets.Tokens {
		return out
	}
	for _, pool := range c.Pools {
		out.pools[pool] = out.course(func(bundle, _ *secrets.Bundle) *machineconfig.Keys {
			keys := keysIn(r.Key, bundle, nil)
			keys.Values["machine.token"] = bundle.PoolToken(pool, c.Provided.Revocations[pool])
			return keys
		})
	}
	return out
}

func (r *rotation) course(of func(bundle, accepted *secrets.Bundle) *machineconfig.Keys) course {
	all := course{of(r.From, nil)}
	for i, stage := range r.stages {
		keys := all[i]
		switch stage {
		case StageTrust:
			keys = of(r.From, r.To)
		case StageIssue:
			keys = of(r.To, r.From)
		case StageDrop, StageCutover:
			keys = of(r.To, nil)
		default:
		}
		all = append(all, keys)
	}
	return all
}

func (r *rotation) courseOf(n *node) course {
	if own, has := r.pools[n.Pool]; has {
		return own
	}
	return r.keys
}

// keysIn returns one key of a bundle as configs hold it. For a CA, that of
// another bundle may be accepted beside it.
func keysIn(key secrets.Key, bundle, accepted *secrets.Bundle) *machineconfig.Keys {
	encode, raw := base64.StdEncoding.EncodeToString, bundle.Machinery()
	authority := func(section string, ca *x509.PEMEncodedCertificateAndKey, certificate func(*secrets.Bundle) []byte) *machineconfig.Keys {
		keys := &machineconfig.Keys{
			Values:     map[string]string{section + ".ca.crt": encode(ca.Crt), section + ".ca.key": encode(ca.Key)},
			AcceptedAt: section + ".acceptedCAs",
		}
		if accepted != nil {
			keys.Accepted = encode(certificate(accepted))
		}
		return keys
	}
	switch key {
	case secrets.TalosCA:
		return authority("machine", raw.Certs.OS, (*secrets.Bundle).TalosCA)
	case secrets.KubernetesCA:
		return authority("cluster", raw.Certs.K8s, (*secrets.Bundle).KubernetesCA)
	case secrets.ServiceAccount:
		return &machineconfig.Keys{Values: map[string]string{"cluster.serviceAccount.key": encode(raw.Certs.K8sServiceAccount.Key)}}
	default:
		return &machineconfig.Keys{Values: map[string]string{"machine.token": raw.TrustdInfo.Token, "cluster.token": raw.Secrets.BootstrapToken}}
	}
}

// after returns how many stages are complete once this one is.
func (r *rotation) after(stage Stage) int { return slices.Index(r.stages, stage) + 1 }

// reached returns the most stages that a config can have come through, or -1.
func (c course) reached(config *machineconfig.Config) int {
	for i, keys := range slices.Backward(c) {
		if keys.In(config) {
			return i
		}
	}
	return -1
}

// completed returns how many stages the journal shows every node to be through.
func (v *view) completed() int {
	switch recorded := v.journal.Rotation; {
	case recorded.ID != v.rotation.id:
		return 0
	case recorded.Done:
		return len(v.rotation.stages)
	default:
		return v.rotation.after(Stage(recorded.Stage))
	}
}

// keysFor returns the keys that a node should have between two runs of a
// rotation: those that it has, or else ones that work with every other node's.
func (v *view) keysFor(n *node) *machineconfig.Keys {
	r, keys := v.rotation, v.rotation.courseOf(n)
	if reached := keys.reached(n.machine.Config); reached >= 0 {
		return keys[reached]
	}
	if !r.Staged {
		return keys[0]
	}
	// The stage in progress leads the way, unless it takes something away that
	// other nodes still depend on.
	next := min(v.completed()+1, len(r.stages))
	if v.completed() < next && r.stages[next-1] == StageDrop {
		next--
	}
	return keys[next]
}

// unrotated returns why the nodes' configs must be left as they are.
func (v *view) unrotated() *Blocker {
	recorded, r := v.journal.Rotation, v.rotation
	switch {
	case recorded.Open() && (r == nil || r.id != recorded.ID):
		return block(ReasonRotationUnfinished, "", "A rotation of %s has begun with keys that are not here.", recorded.Key).
			fix("Get the file that it keeps beside the secrets, and run `lemnos rotate %s`. If that is lost, --allow retry starts over with other keys.", recorded.Key)
	case r != nil && r.Staged:
		return block(ReasonRotationUnfinished, "", "A rotation of %s has begun and not ended, so no config or version changes.", r.Key).
			fix("Run `lemnos rotate %s` again; it picks up where it stopped.", r.Key)
	}
	return nil
}

// lacksRotation reports whether a rotation is under way with keys that are not here.
func (v *view) lacksRotation() bool {
	return v.journal.Rotation.Open() && (v.rotation == nil || v.rotation.id != v.journal.Rotation.ID)
}
