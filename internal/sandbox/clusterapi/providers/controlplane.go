package providers

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/cluster-api/controllers/external"
	"sigs.k8s.io/cluster-api/util"
	"sigs.k8s.io/cluster-api/util/annotations"
	"sigs.k8s.io/cluster-api/util/kubeconfig"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const controlPlaneFinalizer = "talos.controlplane.cluster.x-k8s.io"

// controlPlaneProvider makes, bootstraps, replaces and deletes each TalosControlPlane's Machines.
type controlPlaneProvider struct {
	client    client.Client
	workloads Workloads
}

// controlPlane is what one reconcile works on.
type controlPlane struct {
	controlPlaneProvider
	object  *TalosControlPlane
	cluster *clusterv1.Cluster
	// machines includes those that are being deleted.
	machines []clusterv1.Machine
}

func (p controlPlaneProvider) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	object := &TalosControlPlane{}
	if err := p.client.Get(ctx, req.NamespacedName, object); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	// All of these hold up a deletion too.
	cluster, err := util.GetOwnerCluster(ctx, p.client, object.ObjectMeta)
	if err != nil || cluster == nil || annotations.IsPaused(cluster, object) || !infrastructureReady(cluster) {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	cp := &controlPlane{controlPlaneProvider: p, object: object, cluster: cluster}
	if cp.machines, err = controlPlaneMachines(ctx, p.client, cluster); err != nil {
		return reconcile.Result{}, err
	}
	if object.DeletionTimestamp != nil {
		return reconcile.Result{RequeueAfter: busyPeriod}, cp.remove(ctx)
	}
	if err := cp.setFinalizer(ctx, controllerutil.AddFinalizer); err != nil {
		return reconcile.Result{}, err
	}

	before := clone(object)
	err = errors.Join(cp.advance(ctx), cp.observe(ctx))
	if !reflect.DeepEqual(before.Status, object.Status) {
		err = errors.Join(err, p.client.Status().Patch(ctx, object, client.MergeFrom(before)))
	}
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case object.Status.UnavailableReplicas > 0 || slices.ContainsFunc(object.Status.Conditions, func(c Condition) bool { return c.Status != metav1.ConditionTrue }):
		return reconcile.Result{RequeueAfter: busyPeriod}, nil
	default:
		return reconcile.Result{RequeueAfter: idlePeriod}, nil
	}
}

func (cp *controlPlane) advance(ctx context.Context) error {
	conditions := &cp.object.Status.Conditions
	if conditions.index(available) < 0 {
		conditions.markFalse(available, "WaitingForTalosBoot", "")
		conditions.markFalse(bootstrapped, "WaitingForMachines", "")
	}
	if err := cp.adoptTemplate(ctx); err != nil || !cp.cluster.Spec.ControlPlaneEndpoint.IsValid() {
		return err
	}
	auditErr := cp.removeUnknownMembers(ctx)
	conditions.mark(etcdHealthy, "EtcdClusterUnhealthy", cp.checkEtcd(ctx))
	conditions.mark("ControlPlaneComponentsHealthy", "ControlPlaneComponentsInspectionFailed", cp.checkServices(ctx))
	return errors.Join(auditErr, cp.keepKubeconfig(ctx), cp.scale(ctx))
}

// remove deletes all the Machines at once. None leaves etcd.
func (cp *controlPlane) remove(ctx context.Context) error {
	if len(cp.machines) == 0 {
		return cp.setFinalizer(ctx, controllerutil.RemoveFinalizer)
	}
	var errs []error
	for _, machine := range cp.staying() {
		errs = append(errs, client.IgnoreNotFound(cp.client.Delete(ctx, &machine)))
	}
	return errors.Join(errs...)
}

func (cp *controlPlane) setFinalizer(ctx context.Context, change func(client.Object, string) bool) error {
	before := clone(cp.object)
	if !change(cp.object, controlPlaneFinalizer) {
		return nil
	}
	return cp.client.Patch(ctx, cp.object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

// adoptTemplate has the Cluster own the infrastructure template, which then moves and goes with it.
func (cp *controlPlane) adoptTemplate(ctx context.Context) error {
	template, err := external.Get(ctx, cp.client, cp.template())
	if err != nil {
		return err
	}
	owner := metav1.OwnerReference{APIVersion: clusterv1.GroupVersion.String(), Kind: "Cluster", Name: cp.cluster.Name, UID: cp.cluster.UID}
	if slices.ContainsFunc(template.GetOwnerReferences(), func(o metav1.OwnerReference) bool { return o.UID == owner.UID }) {
		return nil
	}
	template.SetOwnerReferences(util.EnsureOwnerRef(template.GetOwnerReferences(), owner))
	return cp.client.Update(ctx, template)
}

func (cp *controlPlane) keepKubeconfig(ctx context.Context) error {
	if _, err := cp.secrets().get(ctx, "-kubeconfig"); !apierrors.IsNotFound(err) {
		return err
	}
	owner := metav1.NewControllerRef(cp.object, ControlPlaneKind)
	err := kubeconfig.CreateSecretWithOwner(ctx, cp.client, client.ObjectKeyFromObject(cp.cluster), cp.cluster.Spec.ControlPlaneEndpoint.String(), *owner)
	// The CA comes with the first Machine's bootstrap data.
	if err != nil && !errors.Is(err, kubeconfig.ErrDependentCertificateNotFound) {
		return fmt.Errorf("create the kubeconfig: %w", err)
	}
	return nil
}

func (cp *controlPlane) secrets() clusterSecrets { return clusterSecrets{cp.client, cp.cluster} }

func (cp *controlPlane) staying() []clusterv1.Machine {
	return slices.DeleteFunc(slices.Clone(cp.machines), deleting)
}

func deleting(m clusterv1.Machine) bool { return m.DeletionTimestamp != nil }

func lacksNode(m clusterv1.Machine) bool { return !m.Status.NodeRef.IsDefined() }
