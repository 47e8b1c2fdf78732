package sim

import (
	"context"
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/engine/plan"
)

var older = shape{controlPlanes: 3, workers: 2, kubernetes: "v1.33.4"}

func TestKubernetesMovesComponentByComponent(t *testing.T) {
	t.Parallel()
	formed(t, older, func(r *rig) {
		r.spec.KubernetesVersion = "v1.34.3"
		var order []string
		for _, s := range r.converge().done {
			if name := string(s.Action) + " " + string(s.Component); len(order) == 0 || order[len(order)-1] != name {
				order = append(order, name)
			}
		}
		const want = "[pull-images  upgrade-kubernetes kube-apiserver upgrade-kubernetes kube-controller-manager upgrade-kubernetes kube-scheduler " +
			"upgrade-kubernetes kube-proxy upgrade-kubernetes kubelet sync-manifests ]"
		if fmt.Sprint(order) != want {
			r.t.Errorf("the order was %q", order)
		}
		r.expectAsDeclared()
		r.expectCalls("Reboot")
		if image := r.daemonImage("kube-proxy"); !strings.HasSuffix(image, ":v1.34.3") {
			r.t.Errorf("kube-proxy is %s", image)
		}
	})
}

func TestAMissingKubeletImageIsNamedBeforeAnythingRestarts(t *testing.T) {
	t.Parallel()
	formed(t, older, func(r *rig) {
		r.fault("w-1", "missing-image", "kubelet:v1.34.3")
		r.spec.KubernetesVersion = "v1.34.3"
		before := len(r.calls("ApplyConfiguration"))
		if o := r.run(r.t.Context()); o.err == nil || !strings.Contains(o.err.Error(), "kubelet:v1.34.3") || len(r.calls("ApplyConfiguration")) > before {
			r.t.Errorf("the run ended with %v, after configs to %v", o.err, r.calls("ApplyConfiguration")[before:])
		}
	})
}

func TestAnAPIThatIsStillInUseBlocksTheMinorThatRemovesIt(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, kubernetes: "v1.31.4"}, func(r *rig) {
		r.kube(func(ctx context.Context, api kubernetes.Interface) error {
			return api.Discovery().RESTClient().Get().AbsPath("/apis/flowcontrol.apiserver.k8s.io/v1beta3/flowschemas").Do(ctx).Error()
		})
		r.spec.KubernetesVersion = "v1.32.4"
		r.blocked(plan.ReasonRemovedAPIs, "flowschemas.v1beta3")
		r.converge("skip removed-apis")
		r.expectAsDeclared()
	})
}

func TestWhatHelmHasTakenOverIsLeftAlone(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, kubernetes: "v1.33.4"}, func(r *rig) {
		r.kube(func(ctx context.Context, api kubernetes.Interface) error {
			daemons, err := api.AppsV1().DaemonSets("kube-system").Get(ctx, "kube-proxy", metav1.GetOptions{})
			if err == nil {
				daemons.Spec.Template.Spec.Containers[0].Image = "example.com/proxy:newer"
				_, err = api.AppsV1().DaemonSets("kube-system").Update(ctx, daemons, metav1.UpdateOptions{FieldManager: "helm"})
			}
			return err
		})
		r.spec.KubernetesVersion = "v1.34.3"
		r.converge()
		if image, notes := r.daemonImage("kube-proxy"), r.plan().Notes; image != "example.com/proxy:newer" || len(notes) != 1 || !strings.Contains(notes[0].Text, "helm") {
			r.t.Errorf("kube-proxy is %s, and the plan notes %+v", image, notes)
		}
	})
}

func TestAnInlineManifestChangesInPlace(t *testing.T) {
	t.Parallel()
	manifest := func(value string) []v1alpha1.Patch {
		return []v1alpha1.Patch{{Inline: `cluster: {inlineManifests: [{name: settings, contents: "{apiVersion: v1, kind: ConfigMap, ` +
			`metadata: {name: settings, namespace: default}, data: {value: ` + value + `}}"}]}`}}
	}
	scenario(t, shape{controlPlanes: 1}, func(r *rig) {
		r.spec.ControlPlane.Patches = manifest("first-secret")
		r.converge()
		r.spec.ControlPlane.Patches = manifest("second-secret")
		done := r.converge().done
		if shown := fmt.Sprint(done); len(done) != 2 || !strings.Contains(shown, "ConfigMap default/settings: data.value") || strings.Contains(shown, "-secret") {
			r.t.Errorf("the steps: %s", shown)
		}
		r.kube(func(ctx context.Context, api kubernetes.Interface) error {
			settings, err := api.CoreV1().ConfigMaps("default").Get(ctx, "settings", metav1.GetOptions{})
			if err == nil && settings.Data["value"] != "second-secret" {
				r.t.Errorf("the ConfigMap holds %v", settings.Data)
			}
			return err
		})
		r.expectCalls("Reset")
	})
}

func TestAPatchReleaseThatKillsTheOnlyAPIServerIsTakenBack(t *testing.T) {
	t.Parallel()
	formed(t, shape{controlPlanes: 1, workers: 1, kubernetes: "v1.34.2"}, func(r *rig) {
		r.spec.KubernetesVersion = "v1.34.3"
		// The image could be pulled, and then does not start.
		_, o := r.runUntil(func(point string) bool {
			if point == "after pull" {
				r.fault("cp-0", "missing-image", "kube-apiserver:v1.34.3")
			}
			return false
		})
		if o.converged() {
			r.t.Fatal("the upgrade went through")
		}

		r.spec.KubernetesVersion = "v1.34.2"
		r.blocked(plan.ReasonSpecBehind, "ahead of the spec's v1.34.2")
		r.converge("allow downgrade")
		r.expectAsDeclared()
	})
}
