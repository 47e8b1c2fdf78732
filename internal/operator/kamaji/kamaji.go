// Package kamaji writes and reads the TenantControlPlane of a hosted cluster.
//
// An error is a *condition.State if a person can end it.
package kamaji

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/engine/manifest"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/link"
	"lemnos.dev/lemnos/internal/version"
)

// describedAnnotation is a digest of the spec that Lemnos last wrote. It shows a field that has been taken out.
const describedAnnotation = "lemnos.dev/described-as"

func missing() error {
	return condition.Stalled(v1alpha1.ReasonKamajiMissing, "A hosted control plane takes Kamaji, and the management cluster has no kind %s in %s. Install Kamaji, and this goes on by itself.", Kind.Kind, Kind.GroupVersion())
}

// Get returns a cluster's control plane, or nil if there is none.
func Get(ctx context.Context, c client.Reader, tc *v1alpha1.TalosCluster) (*ControlPlane, error) {
	object, cp := &unstructured.Unstructured{}, &ControlPlane{}
	object.SetGroupVersionKind(Kind)
	switch err := c.Get(ctx, client.ObjectKey{Namespace: v1alpha1.TenantNamespace(tc.Name), Name: tc.Name}, object); {
	case meta.IsNoMatchError(err):
		return nil, missing()
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("read the %s: %w", Kind.Kind, err)
	case !env.Belongs(object, tc):
		return nil, condition.Stalled(v1alpha1.ReasonNameTaken, "The %s %s/%s is not Lemnos's. To join workers to it, use controlPlane.external.", Kind.Kind, object.GetNamespace(), tc.Name)
	}
	return cp, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, cp)
}

func (cp *ControlPlane) object() (*unstructured.Unstructured, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(cp)
	delete(fields, "status")
	return &unstructured.Unstructured{Object: fields}, err
}

func (cp *ControlPlane) digest() string {
	text, _ := json.Marshal(cp.Spec) // Every API type marshals.
	return fmt.Sprintf("%.8x", sha256.Sum256(text))
}

// Differs reports whether Apply would change a control plane.
func (cp *ControlPlane) Differs(live *ControlPlane) bool {
	want, wantErr := cp.object()
	has, hasErr := live.object()
	return wantErr != nil || hasErr != nil || live.Annotations[describedAnnotation] != cp.digest() || len(manifest.Manifest{Want: want, Live: has}.Diff()) > 0
}

// Apply writes a description, and leaves the fields that others have set.
func (cp *ControlPlane) Apply(ctx context.Context, c client.Client) error {
	metav1.SetMetaDataAnnotation(&cp.ObjectMeta, describedAnnotation, cp.digest())
	object, err := cp.object()
	if err == nil {
		err = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(v1alpha1.ManagedBy), client.ForceOwnership)
	}
	switch {
	// The client remembers a kind that has been uninstalled.
	case apierrors.IsNotFound(err):
		return missing()
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err):
		return condition.Stalled(v1alpha1.ReasonRefused, "The %s is refused: %v.", Kind.Kind, err)
	case err != nil:
		return fmt.Errorf("write the %s: %w", Kind.Kind, err)
	}
	return nil
}

// Asked returns the version in its spec.
func (cp *ControlPlane) Asked() version.Version {
	v, _ := version.Parse(cp.Spec.Kubernetes.Version) // Kamaji has checked it.
	return v
}

// Settled returns the version that all its pods last had, or zero.
func (cp *ControlPlane) Settled() version.Version {
	v, _ := version.Parse(cp.Status.Resources.Version.Version) // It is empty at first.
	return v
}

// State returns Kamaji's word for how it is.
func (cp *ControlPlane) State() string {
	return cmp.Or(cp.Status.Resources.Version.Status, "not yet seen by Kamaji")
}

// IsReady reports whether Kamaji has nothing left to do for it.
func (cp *ControlPlane) IsReady() bool { return cp.State() == "Ready" && cp.Settled() == cp.Asked() }

// Host returns its address, once it has one.
func (cp *ControlPlane) Host() string {
	host, _, _ := net.SplitHostPort(cp.Status.Endpoint)
	return host
}

// Names returns those of its Service.
func (cp *ControlPlane) Names() []string {
	name := cp.Name + "." + cp.Namespace + ".svc"
	return []string{name, name + ".cluster.local"}
}

// Access returns the way in that Kamaji keeps renewed.
func (cp *ControlPlane) Access(ctx context.Context, c client.Reader) (access engine.KubernetesAccess, err error) {
	var s corev1.Secret
	name := cp.Status.Kubeconfig.Admin.SecretName
	if name != "" {
		err = c.Get(ctx, client.ObjectKey{Namespace: cp.Namespace, Name: name}, &s)
	}
	// No binding that the tenant could delete stands behind that one's rights.
	text := cmp.Or(string(s.Data["super-admin.conf"]), string(s.Data["admin.conf"]))
	switch {
	case client.IgnoreNotFound(err) != nil:
		return access, fmt.Errorf("read the Secret %s: %w", name, err)
	case cp.Host() == "":
		return access, condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The hosted control plane is %s, and its Service has no address yet.", cp.State())
	case text == "":
		return access, condition.Waiting(v1alpha1.ReasonWaitingForControlPlane, "The hosted control plane is %s, and has no kubeconfig yet.", cp.State())
	}
	if access, err = link.ParseKubeconfig([]byte(text)); err != nil {
		return access, condition.Stalled(v1alpha1.ReasonCredentialsRefused, "Kamaji's kubeconfig in the Secret %s cannot be used: %v.", name, err)
	}
	access.Server = "https://" + cp.Status.Endpoint
	return access, nil
}
