// Package request says what each kind of request asks of the engine. A new kind
// costs a type and a function here. It does no I/O.
package request

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/cluster"
	"lemnos.dev/lemnos/internal/engine/plan"
)

// Intent is a request in the engine's terms.
type Intent struct {
	Operation v1alpha1.Operation
	// Parts are carried out in order, and the first that fails stops the rest.
	// There are none for the one request that touches no machine.
	Parts []plan.Options
	// Approval, if set, says why it needs one whatever its steps are.
	Approval string
	// Command is set if it would cut off an operator that runs on the cluster, and
	// is what to run instead.
	Command string
	// Unbroken is set if stopping half way would leave the cluster worse off than going on.
	Unbroken bool

	// Storage is set if it writes or reads a backup, and Source if it reads one.
	Storage *v1alpha1.Storage
	Source  *v1alpha1.BackupSource
	// Bundle is set if it was planned ahead.
	Bundle *v1alpha1.MaintenanceBundleSpec

	// Overlay and Reshape change what the cluster should be, from when the request
	// begins until it has failed or is deleted. Reshape gets the spec as it was written.
	Overlay *cluster.Overlay
	Reshape func(*v1alpha1.TalosClusterSpec) error
	// Retarget does so only for the request's own runs. Its spec lists the counted machines.
	Retarget func(*v1alpha1.TalosClusterSpec) error
}

// IsLayer reports whether a request is part of the desired state once it has succeeded.
func (in *Intent) IsLayer() bool { return in.Overlay != nil || in.Reshape != nil }

// FollowsSpec reports whether its steps deliver what the cluster's spec says.
func (in *Intent) FollowsSpec() bool { return in.IsLayer() || in.Retarget != nil }

// Of reads a request. An error is its spec's fault.
func Of(r v1alpha1.Request) (*Intent, error) {
	switch r := r.(type) {
	case *v1alpha1.UpgradePolicy:
		return upgrade(r.Spec).with(r.Spec.Consents)
	case *v1alpha1.EtcdMaintenance:
		return etcdMaintenance(r.Spec).with(r.Spec.Consents)
	case *v1alpha1.NodeMaintenance:
		return nodeMaintenance(r.Name, r.Spec).with(r.Spec.Consents)
	case *v1alpha1.NodeOperation:
		return nodeOperation(r.Spec).with(r.Spec.Consents)
	case *v1alpha1.PKIRotation:
		return rotation(r.Spec.Rotate).with(r.Spec.Consents)
	case *v1alpha1.ClusterReset:
		return reset(r.Spec).with(r.Spec.Consents)
	case *v1alpha1.MaintenanceBundle:
		return bundle(r.Spec).with(r.Spec.Consents)
	case *v1alpha1.TalosMachineConfigBackup:
		return configBackup(r.Spec), nil
	case *v1alpha1.TalosMachineConfigRestore:
		return configRestore(r.Spec).with(r.Spec.Consents)
	}
	return nil, fmt.Errorf("a %s is no request", v1alpha1.KindOf(r))
}

// Disrupts reports whether a request changes its cluster, and so waits for its turn.
func Disrupts(r v1alpha1.Request) bool {
	in, err := Of(r)
	return err == nil && in.Operation.Disrupts() && len(in.Parts) > 0
}

// with gives each part the request's consents.
func (in *Intent) with(consents v1alpha1.Consents) (*Intent, error) {
	if in == nil {
		return nil, errors.New("spec.operation: this release does not know it")
	}
	for i := range in.Parts {
		part := &in.Parts[i]
		for n, text := range consents.Allow {
			allowance, err := plan.ParseAllowance(text)
			if err == nil && allowance.What == plan.AllowDowngrade && in.Operation == v1alpha1.OperationUpgrade {
				err = errors.New("the cluster's spec would undo a downgrade, so make it there")
			}
			if err != nil {
				return nil, fmt.Errorf("spec.allow[%d]: %w", n, err)
			}
			part.Allow = append(part.Allow, allowance)
		}
		for n, text := range consents.Skip {
			skip, err := plan.ParseSkip(text)
			if err != nil {
				return nil, fmt.Errorf("spec.skip[%d]: %w", n, err)
			}
			part.Skip = append(part.Skip, skip)
		}
	}
	return in, nil
}

// Key identifies a request in a cluster's journal. A copy of it has the same, on
// any management cluster and in every release.
func Key(r v1alpha1.Request) string {
	// A map sorts its keys, so the order of a struct's fields does not count.
	var object struct{ Spec map[string]any }
	text, _ := json.Marshal(r) // An API type has nothing that cannot be encoded.
	_ = json.Unmarshal(text, &object)
	text, _ = json.Marshal(object.Spec)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%s/%s", v1alpha1.KindOf(r), r.GetName(), text))
	return hex.EncodeToString(sum[:10])
}

// Name is how messages refer to a request.
func Name(r v1alpha1.Request) string { return v1alpha1.KindOf(r) + "/" + r.GetName() }

func single(r plan.Request, allow ...plan.Allowance) []plan.Options {
	return []plan.Options{{Request: r, Allow: allow}}
}
