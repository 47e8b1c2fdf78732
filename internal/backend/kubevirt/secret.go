package kubevirt

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/backend"
	"lemnos.dev/lemnos/internal/backend/vmkit"
)

// ownSecret returns nil unless the machine has one that is the owner's.
func (b *Backend) ownSecret(ctx context.Context, machine string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := b.client.Get(ctx, b.key(vmkit.PartName(b.owner, machine)), secret); err != nil || !vmkit.Owns(b.owner, secret.Labels) {
		return nil, client.IgnoreNotFound(err)
	}
	return secret, nil
}

// writeSecret is for a machine that does not exist.
func (b *Backend) writeSecret(ctx context.Context, spec backend.Spec) error {
	if len(spec.UserData) == 0 {
		return nil
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: b.namespace, Name: vmkit.PartName(b.owner, spec.Name), Labels: b.labels(spec)},
		Data:       map[string][]byte{"userdata": spec.UserData},
	}
	err := b.client.Create(ctx, secret)
	if apierrors.IsAlreadyExists(err) {
		// An earlier try has left it, with another config or an owner that is gone.
		if err := b.deleteSecret(ctx, spec.Name); err != nil {
			return err
		}
		if err = b.client.Create(ctx, secret); apierrors.IsAlreadyExists(err) {
			return fmt.Errorf("%w by the Secret %s", backend.ErrNameTaken, secret.Name)
		}
	}
	return translate(err, longLines(spec.UserData)...)
}

// longLines returns the lines of a config that could hold a secret.
func longLines(config []byte) (lines []string) {
	for line := range strings.Lines(string(config)) {
		if line = strings.TrimSpace(line); len(line) >= 16 {
			lines = append(lines, line)
		}
	}
	return lines
}

// adoptSecret makes the Secret go with its VirtualMachine, whoever deletes that.
func (b *Backend) adoptSecret(ctx context.Context, vm observedVM) error {
	var secrets []string
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret, err := b.ownSecret(ctx, vm.Metadata.Name)
		if secret == nil || len(secret.OwnerReferences) > 0 {
			return err
		}
		secrets = longLines(secret.Data["userdata"])
		secret.OwnerReferences = []metav1.OwnerReference{{
			APIVersion: vmKind.GroupVersion().String(), Kind: vmKind.Kind, Name: vm.Metadata.Name, UID: vm.Metadata.UID,
		}}
		return client.IgnoreNotFound(b.client.Update(ctx, secret))
	})
	return translate(err, secrets...)
}

func (b *Backend) deleteSecret(ctx context.Context, machine string) error {
	secret, err := b.ownSecret(ctx, machine)
	if secret != nil {
		err = client.IgnoreNotFound(b.client.Delete(ctx, secret, client.Preconditions{UID: &secret.UID}))
	}
	return translate(err)
}

func (b *Backend) labels(spec backend.Spec) map[string]string {
	labels := vmkit.Labels(b.owner, spec.Marks)
	labels[v1alpha1.ManagedByLabel] = v1alpha1.ManagedBy
	return labels
}
