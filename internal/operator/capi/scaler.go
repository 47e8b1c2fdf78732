package capi

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/link"
)

const (
	group = "cluster.x-k8s.io"

	deleteAnnotation     = group + "/delete-machine"
	pausedAnnotation     = group + "/paused"
	autoscaledAnnotation = group + "/cluster-api-autoscaler-node-group-min-size"
	topologyLabel        = "topology." + group + "/owned"
	setLabel             = group + "/set-name"
	deploymentLabel      = group + "/deployment-name"
)

// Scaler scales away the Machines of one namespace. It reads only the few fields that every served
// version of those kinds has. A Node's word for which Machine it is counts only if that Machine agrees.
type Scaler struct {
	Client    client.Client
	Namespace string
	// CA is that of the cluster which the Nodes are in. Its admins can write anything on
	// those, so only the Machines of a Cluster with the same CA are touched.
	CA []byte
}

// Outcome is what has become of a Node's Machine.
type Outcome struct {
	// Going is set while it is being scaled away, and Asked if that has just been asked for.
	Going, Asked bool
	// Obstacle says why it is not.
	Obstacle string
}

func stays(format string, args ...any) (Outcome, error) {
	return Outcome{Obstacle: fmt.Sprintf(format, args...)}, nil
}

// ScaleAway takes one step towards a drained Node's Machine being gone, and no other with it.
// However often it is called, a count is lowered once.
func (s Scaler) ScaleAway(ctx context.Context, node plan.DrainedNode) (Outcome, error) {
	machine, err := s.get(ctx, "Machine", node.Machine)
	switch {
	case meta.IsNoMatchError(err) || apierrors.IsNotFound(err):
		return stays("the namespace %s has no Machine %s", s.Namespace, node.Machine)
	case err != nil:
		return Outcome{}, err
	case text(machine, "status", "nodeRef", "name") != node.Name || node.ProviderID == "" || text(machine, "spec", "providerID") != node.ProviderID:
		return stays("the Machine %s is that of another Node", node.Machine)
	case machine.GetDeletionTimestamp() != nil:
		return Outcome{Going: true}, nil
	case has(machine.GetAnnotations(), pausedAnnotation):
		return stays("the Machine %s is paused", node.Machine)
	}
	if obstacle, err := s.checkCluster(ctx, text(machine, "spec", "clusterName")); obstacle != "" || err != nil {
		return Outcome{Obstacle: obstacle}, err
	}

	switch owner := metav1.GetControllerOf(machine); {
	case owner == nil:
		return Outcome{Going: true, Asked: true}, s.Client.Delete(ctx, machine, client.Preconditions{UID: new(machine.GetUID())})
	case owner.Kind != "MachineSet":
		return stays("the Machine %s belongs to a %s", node.Machine, owner.Kind)
	default:
		return s.lower(ctx, machine, owner.Name)
	}
}

// checkCluster returns what keeps a Cluster's Machines from being scaled away.
func (s Scaler) checkCluster(ctx context.Context, name string) (string, error) {
	ca := &corev1.Secret{}
	if err := s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name + "-ca"}, ca); client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("read the CA of the Cluster %s: %w", name, err)
	}
	if !link.SameCA(ca.Data[corev1.TLSCertKey], s.CA) {
		return fmt.Sprintf("its Cluster %[1]s has no Secret %[1]s-ca with this control plane's CA", name), nil
	}
	cluster, err := s.get(ctx, "Cluster", name)
	if err != nil || !isPaused(cluster) {
		return "", err
	}
	return fmt.Sprintf("the Cluster %s is paused", name), nil
}

func isPaused(object *unstructured.Unstructured) bool {
	paused, _, _ := unstructured.NestedBool(object.Object, "spec", "paused")
	return paused || has(object.GetAnnotations(), pausedAnnotation)
}

// lower reads the count before the Machines, and writes it only if it has not changed since.
func (s Scaler) lower(ctx context.Context, machine *unstructured.Unstructured, setName string) (Outcome, error) {
	counter, err := s.get(ctx, "MachineSet", setName)
	if err != nil {
		return Outcome{}, err
	}
	set, siblings := counter.GetUID(), client.MatchingLabels{setLabel: machine.GetLabels()[setLabel]}
	if owner := metav1.GetControllerOf(counter); owner != nil {
		if counter, err = s.get(ctx, "MachineDeployment", owner.Name); err != nil {
			return Outcome{}, err
		}
		siblings = client.MatchingLabels{deploymentLabel: machine.GetLabels()[deploymentLabel]}
	}
	all := &unstructured.UnstructuredList{}
	all.SetGroupVersionKind(machine.GroupVersionKind().GroupVersion().WithKind("MachineList"))
	if err := s.Client.List(ctx, all, client.InNamespace(s.Namespace), siblings); err != nil {
		return Outcome{}, fmt.Errorf("list the Machines: %w", err)
	}
	live := slices.DeleteFunc(all.Items, func(m unstructured.Unstructured) bool { return m.GetDeletionTimestamp() != nil })
	is := func(m unstructured.Unstructured) bool { return m.GetUID() == machine.GetUID() }

	name := counter.GetKind() + " " + counter.GetName()
	replicas, _, _ := unstructured.NestedInt64(counter.Object, "spec", "replicas")
	switch {
	case !slices.ContainsFunc(live, is), int(replicas) < len(live) && has(machine.GetAnnotations(), deleteAnnotation):
		return Outcome{Going: true}, nil
	case has(counter.GetLabels(), topologyLabel):
		return stays("the %s is managed by a Cluster's topology, where its replicas must be lowered", name)
	case has(counter.GetAnnotations(), autoscaledAnnotation):
		return stays("the %s is autoscaled", name)
	case isPaused(counter):
		return stays("the %s is paused", name)
	case int(replicas) != len(live) || slices.ContainsFunc(live, func(m unstructured.Unstructured) bool { return controllerOf(&m) != set }):
		return stays("the %s is scaling or rolling out", name)
	case slices.ContainsFunc(live, func(m unstructured.Unstructured) bool { return !is(m) && has(m.GetAnnotations(), deleteAnnotation) }):
		return stays("another Machine of the %s is marked to go first", name)
	}

	if err := s.patch(ctx, machine, fmt.Sprintf(`{"metadata":{"resourceVersion":%q,"annotations":{%q:"yes"}}}`, machine.GetResourceVersion(), deleteAnnotation)); err != nil {
		return Outcome{}, err
	}
	return Outcome{Going: true, Asked: true}, s.patch(ctx, counter, fmt.Sprintf(`{"metadata":{"resourceVersion":%q},"spec":{"replicas":%d}}`, counter.GetResourceVersion(), replicas-1))
}

func (s Scaler) get(ctx context.Context, kind, name string) (*unstructured.Unstructured, error) {
	mapping, err := s.Client.RESTMapper().RESTMapping(schema.GroupKind{Group: group, Kind: kind})
	object := &unstructured.Unstructured{}
	if err == nil {
		object.SetGroupVersionKind(mapping.GroupVersionKind)
		err = s.Client.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, object)
	}
	if err != nil {
		return nil, fmt.Errorf("read the %s %s: %w", kind, name, err)
	}
	return object, nil
}

func (s Scaler) patch(ctx context.Context, object *unstructured.Unstructured, patch string) error {
	if err := s.Client.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch))); err != nil {
		return fmt.Errorf("write the %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return nil
}

func controllerOf(object metav1.Object) types.UID {
	if owner := metav1.GetControllerOf(object); owner != nil {
		return owner.UID
	}
	return ""
}

func text(object *unstructured.Unstructured, path ...string) string {
	value, _, _ := unstructured.NestedString(object.Object, path...)
	return value
}

func has(entries map[string]string, key string) bool {
	_, ok := entries[key]
	return ok
}
