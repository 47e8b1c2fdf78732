package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/pack/registrytest"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

func TestApplyInstallsTheCNIPack(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 1}, 1, 0)
	use := func(version string, objects ...string) {
		built, dir := p.buildPack(t, nil, "cilium", version, "kube-system", objects...)
		p.edit(t, func(s *v1alpha1.TalosClusterSpec) {
			s.CNI, s.CNIPack = v1alpha1.CNICilium, &v1alpha1.CNIPack{Path: dir + "/artifact", Digest: built.Spec.Digest}
		})
	}
	use("1", cniObjects, configMap("dropped", "x"))
	undo := p.edit(t, func(s *v1alpha1.TalosClusterSpec) { s.CNIPack.Digest = "sha256:" + strings.Repeat("0", 64) })
	p.withoutWrites(t, func() { p.lemnos(t, 1, "apply", "--yes") })
	undo()

	contains(t, p.lemnos(t, 2, "plan"), "install-pack", "cilium 1")
	p.lemnos(t, 0, "apply", "--yes")
	p.kubectl(t, "wait", "nodes", "--all", "--for", "condition=Ready", "--timeout", "2m")
	p.lemnos(t, 0, "plan")

	use("2", cniObjects, configMap("added", "x"))
	p.lemnos(t, 0, "apply", "--yes")
	if names := p.kubectl(t, "-n", "kube-system", "get", "configmaps", "-o", "name"); !strings.Contains(names, "added") || strings.Contains(names, "dropped") {
		t.Errorf("there are %s", names)
	}
	p.expectFairPlay(t)
}

func TestPacksUnderTheOperator(t *testing.T) {
	t.Parallel()
	p := newProject(t, sandboxtest.Options{Hosts: 1, Management: true}, 1, 0)
	k := &packed{asked: &asked{project: p, m: install(t, p.sandbox.Kubeconfig), git: map[string]string{}}, registry: registrytest.Start(t)}
	inStages(t, []namedStage{
		{"the CNI comes once there is a key, even in a freeze, and the rest follows", k.bringsTheCNI},
		{"an upgrade prunes, and a failed one is rolled back", k.upgradesAndRollsBack},
		{"an altered blob, a wrong key and a revoked pack apply nothing", k.trustsNothingElse},
		{"a bad kubeconfig delivers nowhere", k.deliversNowhereElse},
		{"a queue holds only a pack's Job", k.queues},
		{"removal keeps the objects, or spares what others use", k.removes},
	})
	k.expectFairPlay(t)
}

func (k *packed) bringsTheCNI(t *testing.T) {
	k.publish(t, "cilium", "1", "kube-system", cniObjects)
	k.publish(t, "base", "1", "shared", namespaceNamed("shared"), definition("Widget"), configMap("base", "x"))
	k.publish(t, "app", "1", "app", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: app}}`, deployment("app", ""), configMap("settings", "one"), configMap("dropped", "x"), namespaceNamed("app"))
	k.deliver(t, "app", "pack: app-1, clusterSelector: {}, dependsOn: [base], timeout: 2m")
	k.deliver(t, "base", "pack: base-1, clusters: [test]")
	freeze := k.put(t, manifest("ClusterMaintenance", "freeze", "blockOutsideWindows: true"))
	k.edit(t, func(s *v1alpha1.TalosClusterSpec) {
		s.CNI, s.CNIPack = v1alpha1.CNICilium, &v1alpha1.CNIPack{Name: "cilium-1"}
	})
	k.m.submit(t, k.project)
	k.m.await(t, "test", v1alpha1.ReasonCNIPending)
	k.awaitInstalled(t, "cilium", packsv1.ReasonNoKey)
	k.expectObjects(t, false, "kube-system daemonset/cilium")

	k.pack(t, 0, "key", "rotate")
	k.m.await(t, "test", v1alpha1.ReasonHealthy)
	k.awaitDelivery(t, "base", v1alpha1.ReasonOutsideWindow)
	contains(t, k.awaitDelivery(t, "app", packsv1.ReasonWaitingForPack), "the pack base")
	k.expectObjects(t, false, "shared configmap/base")

	k.drop(t, freeze)
	k.awaitDelivery(t, "app", packsv1.ReasonInstalled)
	if got, want := k.awaitInstalled(t, "app", packsv1.ReasonInstalled).Status.Inventory, []string{
		"Namespace app", "ConfigMap app/settings", "ConfigMap app/dropped", "Widget app/app", "Deployment app/app",
	}; !slices.Equal(got, want) {
		t.Errorf("the inventory is %q, want %q", got, want)
	}
	contains(t, k.kubectl(t, "-n", "app", "get", "deployment/app", "-o", "jsonpath={.status}"), `"availableReplicas":1`)
}

func (k *packed) setting(t *testing.T) string {
	t.Helper()
	return k.kubectl(t, "-n", "app", "get", "configmap/settings", "-o", "jsonpath={.data.value}")
}

func (k *packed) upgradesAndRollsBack(t *testing.T) {
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	k.publish(t, "app", "2", "app", deployment("app", ""), configMap("settings", "two"), namespaceNamed("app"))
	contains(t, k.pack(t, 2, "diff", "test", "app", "--to", "app-2", "-n", team), "ConfigMap dropped is pruned", "one", "two")
	k.deliver(t, "app", "pack: app-2, clusterSelector: {}, dependsOn: [base], timeout: 2m")
	k.awaitDelivery(t, "app", packsv1.ReasonInstalled)
	k.pack(t, 0, "diff", "test", "app", "-n", team)
	if k.expectObjects(t, false, "app configmap/dropped", "app widget/app"); k.setting(t) != "two" {
		t.Errorf("the setting is %s", k.setting(t))
	}

	k.publish(t, "app", "3", "app", deployment("stuck", "nodeSelector: {no: where}"), configMap("settings", "three"), claim, namespaceNamed("app"))
	k.deliver(t, "app", "pack: app-3, clusterSelector: {}, dependsOn: [base], timeout: 2s")
	contains(t, k.awaitDelivery(t, "app", v1alpha1.ReasonRunFailed), "Deployment app/stuck is not ready")
	k.expectObjects(t, true, "app deployment/app")

	contains(t, k.pack(t, 0, "rollback", "app", "--yes", "-n", team), "app-2")
	k.awaitDelivery(t, "app", packsv1.ReasonInstalled)
	k.expectObjects(t, true, "app pvc/data")
	if k.expectObjects(t, false, "app deployment/stuck"); k.setting(t) != "two" {
		t.Errorf("the setting is %s", k.setting(t))
	}
	contains(t, k.pack(t, 0, "status", "test", "app", "-n", team), "app-1", "app-2", "Deployment app/app")

	k.kubectl(t, "-n", "app", "patch", "configmap/settings", "-p", `{"data": {"value": "by hand"}}`)
	k.annotate(t, "packinstalled/test.app", packsv1.ReapplyAnnotation+"=1")
	k.m.until(t, "the setting to be put back", func(context.Context) bool { return k.setting(t) == "two" })
	if revisions := k.awaitInstalled(t, "app", packsv1.ReasonInstalled).Status.Revisions; len(revisions) != 2 {
		t.Errorf("the revisions are %+v", revisions)
	}
}

func (k *packed) trustsNothingElse(t *testing.T) {
	altered := k.publish(t, "altered", "1", "default", configMap("altered", "good"))
	k.registry.AlterLayer(t, altered.Spec.Digest, func(layer []byte) []byte { return bytes.ReplaceAll(layer, []byte("good"), []byte("evil")) })
	k.deliver(t, "altered", "pack: altered-1, clusters: [test]")
	k.awaitDelivery(t, "altered", packsv1.ReasonArtifactRefused)

	k.publish(t, "forged", "1", "default", configMap("forged", "x"))
	k.awaitSigned(t, "forged-1", packsv1.ReasonSigned)
	borrowed, err := json.Marshal(k.awaitSigned(t, "app-1", packsv1.ReasonSigned).Status.Signature)
	check(t, err)
	k.m.kubectl(t, 0, "patch", "clusterpack/forged-1", "--subresource", "status", "--type", "merge", "-p", fmt.Sprintf(`{"status": {"signature": %s}}`, borrowed))
	k.awaitSigned(t, "forged-1", packsv1.ReasonUntrusted)
	k.deliver(t, "forged", "pack: forged-1, clusters: [test]")
	k.awaitDelivery(t, "forged", packsv1.ReasonUntrusted)

	k.publish(t, "revoked", "1", "default", configMap("revoked", "x"))
	k.m.kubectl(t, 0, "patch", "clusterpack/revoked-1", "--type", "merge", "-p", `{"spec": {"revoked": true}}`)
	k.m.apply(t, strings.Replace(k.read(t, "packs/revoked-1/out/clusterpack.yaml"), "revoked-1", "copy", 1))
	k.deliver(t, "revoked", "pack: copy, clusters: [test]")
	k.awaitDelivery(t, "revoked", packsv1.ReasonRevoked)

	// A rotation signs anew what was trusted, and nothing else.
	first := k.awaitSigned(t, "app-2", packsv1.ReasonSigned).Status.Signature.KeyID
	k.pack(t, 0, "key", "rotate")
	k.m.until(t, "the new signatures", func(context.Context) bool { return !strings.Contains(k.pack(t, 0, "list"), "signed by the key "+first) })
	k.pack(t, 0, "key", "distrust", first)
	k.m.until(t, "the old key to be unknown", func(context.Context) bool { return strings.Contains(k.pack(t, 0, "list"), "unknown key") })
	k.awaitDelivery(t, "app", packsv1.ReasonInstalled)
	k.awaitDelivery(t, "forged", packsv1.ReasonUntrusted)

	k.expectObjects(t, false, "default configmap/altered", "default configmap/forged", "default configmap/revoked")
	for _, name := range []string{"altered", "forged", "revoked"} {
		k.drop(t, "PackDelivery/"+name)
		k.awaitRemoved(t, name)
	}
}

func (k *packed) deliversNowhereElse(t *testing.T) {
	k.publish(t, "astray", "1", "default", configMap("astray", "x"))
	name, good := v1alpha1.KubeconfigName("test"), k.m.secret(t, v1alpha1.KubeconfigName("test"), v1alpha1.KubeconfigKey)
	set := func(kubeconfig string) {
		text, err := json.Marshal(kubeconfig)
		check(t, err)
		k.m.kubectl(t, 0, "-n", team, "patch", "secret", name, "-p", fmt.Sprintf(`{"stringData": {%q: %s}}`, v1alpha1.KubeconfigKey, text))
	}
	set(k.m.kubectl(t, 0, "config", "view", "--raw", "--flatten"))
	k.deliver(t, "astray", "pack: astray-1, clusters: [test]")
	k.m.until(t, "a refusal of that server", func(context.Context) bool {
		return strings.Contains(k.awaitDelivery(t, "astray", packsv1.ReasonWaitingForCluster), "certificate signed by unknown authority")
	})
	if got := k.m.kubectl(t, 0, "get", "configmaps", "-A", "-o", "name"); strings.Contains(got, "astray") {
		t.Errorf("the management cluster has %s", got)
	}
	set(good)
	k.awaitDelivery(t, "astray", packsv1.ReasonInstalled)
}

func (k *packed) queues(t *testing.T) {
	// The quota holds the Job until the test has suspended it, as Kueue's webhook would.
	release := k.m.holdJobs(t)
	k.publish(t, "queued", "1", "shared", namespaceNamed("shared"), configMap("queued", "x"))
	k.deliver(t, "queued", "pack: queued-1, clusters: [test], queue: add-ons")
	var job string
	k.m.until(t, "the Job", func(context.Context) bool {
		job = strings.TrimSpace(k.m.kubectl(t, 0, "-n", tenantNamespace, "get", "jobs", "-l", "kueue.x-k8s.io/queue-name=add-ons", "-o", "name"))
		return job != ""
	})
	k.m.kubectl(t, 0, "-n", tenantNamespace, "patch", job, "-p", `{"spec": {"suspend": true}}`)
	release()
	k.m.until(t, "word of the queue", func(context.Context) bool {
		return strings.Contains(k.pack(t, 0, "status", "-n", team), "is suspended")
	})
	k.expectObjects(t, false, "shared configmap/queued")
	k.m.kubectl(t, 0, "-n", tenantNamespace, "patch", job, "-p", `{"spec": {"suspend": false}}`)
	k.awaitDelivery(t, "queued", packsv1.ReasonInstalled)
}

func (k *packed) removes(t *testing.T) {
	k.deliver(t, "astray", "pack: astray-1, clusters: [test], removal: delete")
	k.m.kubectl(t, 0, "-n", team, "wait", "packinstalled/test.astray", "--for", "jsonpath={.spec.removal}=delete")
	k.deliver(t, "astray", "pack: astray-1, clusters: [other], removal: keep")
	k.awaitRemoved(t, "astray")
	k.expectObjects(t, true, "default configmap/astray")

	k.publish(t, "lone", "1", "lone", namespaceNamed("lone"), definition("Gadget"), `{apiVersion: example.com/v1, kind: Gadget, metadata: {name: own}}`, deployment("lone", ""))
	k.deliver(t, "lone", "pack: lone-1, clusters: [test], removal: delete")
	k.deliver(t, "base", "pack: base-1, clusters: [test], removal: delete")
	k.deliver(t, "app", "pack: app-2, clusters: [test], dependsOn: [base], removal: delete")
	for _, name := range []string{"lone", "base", "app"} {
		k.awaitDelivery(t, name, packsv1.ReasonInstalled)
	}
	k.write(t, "theirs.yaml", `{apiVersion: example.com/v1, kind: Widget, metadata: {name: theirs, namespace: default}}`)
	k.kubectl(t, "apply", "-f", "theirs.yaml")

	k.drop(t, "PackDelivery/base")
	k.awaitInstalled(t, "base", packsv1.ReasonWaitingForPack)
	k.drop(t, "PackDelivery/app")
	k.drop(t, "PackDelivery/lone")
	for _, name := range []string{"lone", "base", "app"} {
		k.awaitRemoved(t, name)
	}
	k.expectObjects(t, false, "shared configmap/base", "app deployment/app", "default namespace/lone", "default crd/gadgets.example.com")
	k.expectObjects(t, true, "default widget/theirs", "shared configmap/queued", "app pvc/data", "default namespace/app")
	k.m.until(t, "the log to say what was spared", func(context.Context) bool {
		return strings.Contains(k.m.lemnos(t, "log", "test"), "CustomResourceDefinition widgets.example.com stays")
	})

	k.deliver(t, "queued", "pack: queued-1, clusters: [test], removal: delete")
	k.awaitDelivery(t, "queued", packsv1.ReasonInstalled)
	k.m.kubectl(t, 0, "-n", team, "delete", "taloscluster/test")
	k.awaitRemoved(t, "queued")
	k.expectObjects(t, true, "shared configmap/queued")
}
