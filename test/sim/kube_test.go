package sim

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// kube runs requests as the cluster's admin, through its endpoint, until they
// succeed: the VIP may be on the move.
func (r *rig) kube(requests func(context.Context, kubernetes.Interface) error) {
	r.t.Helper()
	credential, err := r.secrets.KubernetesClient(time.Now(), time.Hour, "admin", "system:masters")
	r.check(err)
	config := &rest.Config{
		Host: r.spec.ClusterEndpoint, Dial: r.sandbox.Dial, QPS: -1, Timeout: 5 * time.Second, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: r.secrets.KubernetesCA(), CertData: credential.Cert, KeyData: credential.Key},
	}
	tlsConfig, err := rest.TLSConfigFor(config)
	r.check(err)

	for range 30 {
		transport := &http.Transport{DialContext: r.sandbox.Dial, TLSClientConfig: tlsConfig}
		api, clientErr := kubernetes.NewForConfigAndClient(config, &http.Client{Transport: transport, Timeout: config.Timeout})
		r.check(clientErr)
		err = requests(r.t.Context(), api)
		if transport.CloseIdleConnections(); err == nil {
			return
		}
		time.Sleep(2 * time.Second)
	}
	r.t.Fatal(err)
}

func (r *rig) nodes() map[string]corev1.Node {
	r.t.Helper()
	nodes := map[string]corev1.Node{}
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		list, err := api.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		if err == nil {
			for _, node := range list.Items {
				nodes[node.Name] = node
			}
		}
		return err
	})
	return nodes
}

// expectTalos checks what Nodes report themselves to run.
func (r *rig) expectTalos(talos string, names ...string) {
	r.t.Helper()
	nodes := r.nodes()
	for _, name := range names {
		if image := nodes[name].Status.NodeInfo.OSImage; !strings.Contains(image, talos) {
			r.t.Errorf("%s runs %q, want %s", name, image, talos)
		}
	}
}

// expectAsDeclared checks the cluster against the spec by what Kubernetes says.
func (r *rig) expectAsDeclared() {
	r.t.Helper()
	nodes := r.nodes()
	for _, name := range r.declared() {
		node := nodes[name]
		ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		})
		if info := node.Status.NodeInfo; !ready || node.Spec.Unschedulable ||
			info.KubeletVersion != r.spec.KubernetesVersion || !strings.Contains(info.OSImage, r.spec.TalosVersion) {
			r.t.Errorf("Node %s: ready %t, cordoned %t, %s, %s", name, ready, node.Spec.Unschedulable, info.KubeletVersion, info.OSImage)
		}
	}
	status := r.status()
	if want := len(r.spec.ControlPlane.Nodes); status.Etcd.Voters != want || status.Etcd.Healthy != want || status.Pending.Steps+status.Pending.Blockers > 0 {
		r.t.Errorf("status: %+v", status)
	}
}

// deploy starts a workload on one node, or anywhere, with a budget that keeps
// some of its pods.
func (r *rig) deploy(name, node string, replicas, keep int32) {
	r.t.Helper()
	meta := metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}}
	selector := &metav1.LabelSelector{MatchLabels: meta.Labels}
	pod := corev1.PodSpec{
		Containers:  []corev1.Container{{Name: name, Image: name}},
		Tolerations: []corev1.Toleration{{Key: "node-role.kubernetes.io/control-plane", Operator: corev1.TolerationOpExists}},
	}
	if node != "" {
		pod.NodeSelector = map[string]string{corev1.LabelHostname: node}
	}
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		_, err := api.AppsV1().Deployments("default").Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: &replicas, Selector: selector, Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels}, Spec: pod},
		}}, metav1.CreateOptions{})
		return err
	})
	if keep > 0 {
		r.kube(func(ctx context.Context, api kubernetes.Interface) error {
			_, err := api.PolicyV1().PodDisruptionBudgets("default").Create(ctx, &policyv1.PodDisruptionBudget{
				ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{MinAvailable: new(intstr.FromInt32(keep)), Selector: selector},
			}, metav1.CreateOptions{})
			return err
		})
	}
	time.Sleep(10 * time.Second)
}

// dropBudget deletes the budget of the workload "db".
func (r *rig) dropBudget() {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		return api.PolicyV1().PodDisruptionBudgets("default").Delete(ctx, "db", metav1.DeleteOptions{})
	})
}

func (r *rig) patchNode(name, patch string, subresource ...string) {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		_, err := api.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
		return err
	})
}

func (r *rig) attachVolume(node string) {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		_, err := api.StorageV1().VolumeAttachments().Create(ctx, &storagev1.VolumeAttachment{
			ObjectMeta: metav1.ObjectMeta{Name: "data"},
			Spec:       storagev1.VolumeAttachmentSpec{Attacher: "csi", NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: new("data")}},
		}, metav1.CreateOptions{})
		return err
	})
}

func (r *rig) detachVolume() {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		return api.StorageV1().VolumeAttachments().Delete(ctx, "data", metav1.DeleteOptions{})
	})
}

// setHealth stands in for a storage system's status.
func (r *rig) setHealth(health string) {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		_ = api.CoreV1().ConfigMaps("default").Delete(ctx, "ceph", metav1.DeleteOptions{}) // There is none the first time.
		_, err := api.CoreV1().ConfigMaps("default").Create(ctx, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "ceph"}, Data: map[string]string{"health": health},
		}, metav1.CreateOptions{})
		return err
	})
}

// daemonImage returns the image of a DaemonSet in kube-system.
func (r *rig) daemonImage(name string) (image string) {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		daemons, err := api.AppsV1().DaemonSets("kube-system").Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			image = daemons.Spec.Template.Spec.Containers[0].Image
		}
		return err
	})
	return image
}

func (r *rig) storeSecret(name string) {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		_, err := api.CoreV1().Secrets("default").Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string][]byte{"name": []byte(name)},
		}, metav1.CreateOptions{})
		return err
	})
}

func (r *rig) expectSecret(name string, exists bool) {
	r.t.Helper()
	r.kube(func(ctx context.Context, api kubernetes.Interface) error {
		secret, err := api.CoreV1().Secrets("default").Get(ctx, name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if got := err == nil && string(secret.Data["name"]) == name; got != exists {
			r.t.Errorf("Secret %s reads back: %t, want %t", name, got, exists)
		}
		return nil
	})
}
