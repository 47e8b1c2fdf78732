package capi_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"lemnos.dev/lemnos/internal/engine/plan"
	"lemnos.dev/lemnos/internal/operator/capi"
	"lemnos.dev/lemnos/internal/sandbox/clusterapi"
	"lemnos.dev/lemnos/internal/sandbox/clusterapi/bare"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

const (
	namespace = metav1.NamespaceDefault
	cluster   = "old"
	poolLabel = "pool"
	ca        = "its CA"
	// patience is generous, since the computer may be busy with other tests.
	patience = 2 * time.Minute
)

var (
	asked = capi.Outcome{Going: true, Asked: true}
	going = capi.Outcome{Going: true}
)

func TestScaleAway(t *testing.T) {
	kubeconfig := sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{}).Kubeconfig
	t.Run("without Cluster API", func(t *testing.T) {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		ok(t, err)
		c, err := client.New(config, client.Options{})
		ok(t, err)
		rig{c}.wantObstacle(t, plan.DrainedNode{Name: "a", ProviderID: "bare://a", Machine: "a"}, "has no Machine a")
	})

	r := start(t, kubeconfig)
	// All are asked for at once, so that they come up side by side.
	deployment, set, blocked, rolling := r.deployment(t, "deployment", 3), r.set(t, "set", 3), r.deployment(t, "blocked", 2), r.deployment(t, "rolling", 2)
	r.machine(t, "lone")
	r.machine(t, "owned", metav1.OwnerReference{APIVersion: "controlplane.example.com/v1", Kind: "ControlPlane", Name: "cp", UID: "cp", Controller: new(true)})

	t.Run("obstacles", func(t *testing.T) { r.testObstacles(t, blocked) })
	t.Run("a MachineDeployment", func(t *testing.T) { r.testCounter(t, deployment, &deployment.Spec.Replicas) })
	t.Run("a MachineSet", func(t *testing.T) { r.testCounter(t, set, &set.Spec.Replicas) })
	t.Run("a Machine with no owner", func(t *testing.T) {
		r.want(t, nodeOf(r.await(t, "lone", 1)[0]), asked)
		r.await(t, "lone", 0)
	})
	t.Run("a Machine of a control plane", func(t *testing.T) {
		r.wantObstacle(t, nodeOf(r.await(t, "owned", 1)[0]), "belongs to a ControlPlane")
	})
	t.Run("a rollout", func(t *testing.T) {
		old := r.await(t, "rolling", 2)
		// No Node here is ever Ready, so the rollout stays where it is.
		r.patch(t, rolling, `{"spec":{"template":{"spec":{"version":"v1.34.3"}}}}`)
		r.await(t, "rolling", 3)
		r.wantObstacle(t, nodeOf(old[0]), "MachineDeployment rolling is scaling or rolling out")
	})
}

// testCounter takes the middle Machine by name, and holds its deletion up for a while.
func (r rig) testCounter(t *testing.T, counter client.Object, replicas **int32) {
	machines := r.await(t, counter.GetName(), 3)
	chosen := &machines[1]
	hook := `{"metadata":{"annotations":{"` + clusterv1.PreTerminateDeleteHookAnnotationPrefix + `/test":%s}}}`
	r.patch(t, chosen, fmt.Sprintf(hook, `""`))

	r.want(t, nodeOf(*chosen), asked)
	eventually(t, "the Machine's deletion", func() bool {
		r.want(t, nodeOf(*chosen), going)
		r.get(t, chosen)
		return chosen.DeletionTimestamp != nil
	})
	r.want(t, nodeOf(*chosen), going)
	r.patch(t, chosen, fmt.Sprintf(hook, "null"))

	if left := r.await(t, counter.GetName(), 2); left[0].UID != machines[0].UID || left[1].UID != machines[2].UID {
		t.Errorf("%s and %s are left, want %s and %s", left[0].Name, left[1].Name, machines[0].Name, machines[2].Name)
	}
	r.wantObstacle(t, nodeOf(*chosen), "has no Machine "+chosen.Name)
	if r.get(t, counter); **replicas != 2 {
		t.Errorf("the count is %d, want 2", **replicas)
	}
}

func (r rig) testObstacles(t *testing.T, deployment *clusterv1.MachineDeployment) {
	machines := r.await(t, deployment.Name, 2)
	machine, sibling, node := &machines[0], &machines[1], nodeOf(machines[0])
	for _, claim := range []plan.DrainedNode{
		{Name: sibling.Name, ProviderID: node.ProviderID, Machine: machine.Name},
		{Name: node.Name, ProviderID: sibling.Spec.ProviderID, Machine: machine.Name},
		{Name: node.Name, Machine: machine.Name},
	} {
		r.wantObstacle(t, claim, "is that of another Node")
	}

	if got, err := (capi.Scaler{Client: r.client, Namespace: namespace, CA: []byte("another CA")}).ScaleAway(t.Context(), node); err != nil || !strings.Contains(got.Obstacle, "this control plane's CA") {
		t.Errorf("for a Node of another cluster, got %+v, %v", got, err)
	}

	annotation := func(key string) string { return `{"metadata":{"annotations":{"` + key + `":%s}}}` }
	for _, test := range []struct {
		name               string
		object             client.Object
		patch, value, want string
	}{
		{"a paused Machine", machine, annotation(clusterv1.PausedAnnotation), `""`, "Machine " + machine.Name + " is paused"},
		{"spec.paused", deployment, `{"spec":{"paused":%s}}`, "true", "MachineDeployment blocked is paused"},
		{"the paused annotation", deployment, annotation(clusterv1.PausedAnnotation), `""`, "MachineDeployment blocked is paused"},
		{"a paused Cluster", &clusterv1.Cluster{ObjectMeta: named(cluster)}, `{"spec":{"paused":%s}}`, "true", "Cluster old is paused"},
		{"a topology", deployment, `{"metadata":{"labels":{"` + clusterv1.ClusterTopologyOwnedLabel + `":%s}}}`, `""`, "managed by a Cluster's topology"},
		{"another marked Machine", sibling, annotation(clusterv1.DeleteMachineAnnotation), `"yes"`, "is marked to go first"},
	} {
		t.Run(test.name, func(t *testing.T) {
			r.patch(t, test.object, fmt.Sprintf(test.patch, test.value))
			defer r.patch(t, test.object, fmt.Sprintf(test.patch, "null"))
			r.wantObstacle(t, node, test.want)
		})
	}
	r.get(t, machine)
	r.get(t, deployment)
	if metav1.HasAnnotation(machine.ObjectMeta, clusterv1.DeleteMachineAnnotation) || *deployment.Spec.Replicas != 2 {
		t.Fatalf("the obstacles left the annotations %v and the count %d", machine.Annotations, *deployment.Spec.Replicas)
	}

	// With its MachineSet paused, the deployment cannot catch up with its count.
	set := &clusterv1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: metav1.GetControllerOf(machine).Name}}
	r.patch(t, set, fmt.Sprintf(annotation(clusterv1.PausedAnnotation), `""`))
	for _, count := range []int{3, 1} {
		r.patch(t, deployment, fmt.Sprintf(`{"spec":{"replicas":%d}}`, count))
		r.wantObstacle(t, node, "is scaling or rolling out")
	}
}

type rig struct{ client client.Client }

// start runs Cluster API with one Cluster, whose Nodes are objects in the management cluster itself.
func start(t *testing.T, kubeconfig string) rig {
	t.Helper()
	running := clusterapi.Start(t, kubeconfig, clusterapi.Options{CoreOnly: true})
	r := rig{running.Client}
	bare.Start(t, running, func(ctx context.Context, machine clusterv1.Machine) ([]clusterv1.MachineAddress, error) {
		return nil, client.IgnoreAlreadyExists(r.client.Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.Name}}))
	})
	credentials, err := os.ReadFile(kubeconfig)
	ok(t, err)
	r.create(t, &corev1.Secret{ObjectMeta: named(cluster + "-kubeconfig"), Data: map[string][]byte{"value": credentials}})
	r.create(t, &corev1.Secret{ObjectMeta: named(cluster + "-ca"), Data: map[string][]byte{corev1.TLSCertKey: []byte(ca)}})
	r.create(t, bare.New(bare.ClusterKind, namespace, cluster))
	r.create(t, bare.New(bare.TemplateKind, namespace, cluster))
	r.create(t, &clusterv1.Cluster{ObjectMeta: named(cluster), Spec: clusterv1.ClusterSpec{InfrastructureRef: bare.Ref(bare.ClusterKind, cluster)}})
	return r
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{clusterv1.ClusterNameLabel: cluster}}
}

func template(pool string) (metav1.LabelSelector, clusterv1.MachineTemplateSpec) {
	return metav1.LabelSelector{MatchLabels: map[string]string{poolLabel: pool}}, clusterv1.MachineTemplateSpec{
		ObjectMeta: clusterv1.ObjectMeta{Labels: map[string]string{poolLabel: pool}},
		Spec: clusterv1.MachineSpec{
			ClusterName: cluster, Version: "v1.34.0", Bootstrap: clusterv1.Bootstrap{DataSecretName: new("none")},
			InfrastructureRef: bare.Ref(bare.TemplateKind, cluster),
		},
	}
}

func (r rig) deployment(t *testing.T, name string, replicas int32) *clusterv1.MachineDeployment {
	t.Helper()
	d := &clusterv1.MachineDeployment{ObjectMeta: named(name), Spec: clusterv1.MachineDeploymentSpec{ClusterName: cluster, Replicas: &replicas}}
	d.Spec.Selector, d.Spec.Template = template(name)
	r.create(t, d)
	return d
}

func (r rig) set(t *testing.T, name string, replicas int32) *clusterv1.MachineSet {
	t.Helper()
	s := &clusterv1.MachineSet{ObjectMeta: named(name), Spec: clusterv1.MachineSetSpec{ClusterName: cluster, Replicas: &replicas}}
	s.Spec.Selector, s.Spec.Template = template(name)
	r.create(t, s)
	return s
}

func (r rig) machine(t *testing.T, name string, owners ...metav1.OwnerReference) {
	t.Helper()
	_, from := template(name)
	m := &clusterv1.Machine{ObjectMeta: named(name), Spec: from.Spec}
	m.Labels[poolLabel], m.OwnerReferences, m.Spec.InfrastructureRef = name, owners, bare.Ref(bare.MachineKind, name)
	r.create(t, bare.New(bare.MachineKind, namespace, name))
	r.create(t, m)
}

// await returns a pool's Machines by name, once there are that many and each has a Node.
func (r rig) await(t *testing.T, pool string, count int) []clusterv1.Machine {
	t.Helper()
	var list clusterv1.MachineList
	eventually(t, fmt.Sprintf("%d Machines in %s", count, pool), func() bool {
		ok(t, r.client.List(t.Context(), &list, client.MatchingLabels{poolLabel: pool}))
		return len(list.Items) == count && !slices.ContainsFunc(list.Items, func(m clusterv1.Machine) bool { return !m.Status.NodeRef.IsDefined() })
	})
	return list.Items
}

func nodeOf(m clusterv1.Machine) plan.DrainedNode {
	return plan.DrainedNode{Name: m.Status.NodeRef.Name, ProviderID: m.Spec.ProviderID, Machine: m.Name}
}

// scaleAway tries again after a conflict with Cluster API's own writes, as a reconciler would.
func (r rig) scaleAway(t *testing.T, node plan.DrainedNode) (outcome capi.Outcome) {
	t.Helper()
	ok(t, retry.RetryOnConflict(retry.DefaultBackoff, func() (err error) {
		outcome, err = capi.Scaler{Client: r.client, Namespace: namespace, CA: []byte(ca)}.ScaleAway(t.Context(), node)
		return err
	}))
	return outcome
}

func (r rig) want(t *testing.T, node plan.DrainedNode, want capi.Outcome) {
	t.Helper()
	if got := r.scaleAway(t, node); got != want {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func (r rig) wantObstacle(t *testing.T, node plan.DrainedNode, want string) {
	t.Helper()
	if got := r.scaleAway(t, node); got.Going || got.Asked || !strings.Contains(got.Obstacle, want) {
		t.Errorf("got %+v, want an obstacle with %q", got, want)
	}
}

func (r rig) create(t *testing.T, object client.Object) {
	t.Helper()
	ok(t, r.client.Create(t.Context(), object))
}

func (r rig) get(t *testing.T, object client.Object) {
	t.Helper()
	ok(t, r.client.Get(t.Context(), client.ObjectKeyFromObject(object), object))
}

func (r rig) patch(t *testing.T, object client.Object, patch string) {
	t.Helper()
	ok(t, r.client.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, []byte(patch))))
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
