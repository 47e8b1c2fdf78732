// Package vmkit is what the backends that make virtual machines share: how a machine is
// marked, how a cloud is dialled, and how secrets are kept out of errors.
package vmkit

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
)

// OwnerLabel has an owner's ID, and alone says whose a machine is.
const OwnerLabel = "lemnos.dev/owner"

const revisionLabel = "lemnos.dev/revision"

// Labels returns those of a machine.
func Labels(owner backend.Owner, marks backend.Marks) map[string]string {
	labels := map[string]string{OwnerLabel: owner.ID, v1alpha1.PoolLabel: marks.Pool, revisionLabel: marks.Revision}
	for key, value := range map[string]string{v1alpha1.ClusterLabel: owner.Cluster, v1alpha1.OwnerNamespaceLabel: owner.Namespace} {
		// These are only for people, so a name that is too long for a label does not stand in the way.
		if len(validation.IsValidLabelValue(value)) == 0 {
			labels[key] = value
		}
	}
	return labels
}

// Marks returns what Labels was given.
func Marks(labels map[string]string) backend.Marks {
	return backend.Marks{Pool: labels[v1alpha1.PoolLabel], Revision: labels[revisionLabel]}
}

// Owns reports whether what has these labels is the owner's.
func Owns(owner backend.Owner, labels map[string]string) bool {
	return owner.ID != "" && labels[OwnerLabel] == owner.ID
}

// PartName names what is made for a machine, so that nothing of anybody else's has the name.
func PartName(owner backend.Owner, machine string) string {
	return fmt.Sprintf("%s-%.8s", machine, owner.ID)
}

// IsName reports whether a machine can have the name. One that cannot must not be put in a
// path or a query, where it might stand for something else.
func IsName(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }

// CheckName returns ErrInvalid unless IsName.
func CheckName(name string) error {
	if !IsName(name) {
		return fmt.Errorf("%w: the name %q is not a DNS label", backend.ErrInvalid, name)
	}
	return nil
}
