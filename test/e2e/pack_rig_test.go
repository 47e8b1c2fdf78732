package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/internal/operator/condition"
	"lemnos.dev/lemnos/internal/pack/registrytest"
)

// cniObjects are as much of Cilium as the sandbox's Nodes need.
const cniObjects = `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: cilium}, spec: {selector: {matchLabels: {k8s-app: cilium}}, template: {metadata: {labels: {k8s-app: cilium}},
  spec: {hostNetwork: true, serviceAccountName: cilium, tolerations: [{operator: Exists}], containers: [{name: agent, image: cilium}]}}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: cilium}}`

// buildPack builds some objects into packs/NAME-VERSION, and pushes them if it is given a registry.
func (p *project) buildPack(t *testing.T, registry *registrytest.Registry, name, version, namespace string, objects ...string) (built *packsv1.ClusterPack, dir string) {
	t.Helper()
	dir, host, args := filepath.Join("packs", name+"-"+version), "registry.example.com", []string{"compile", "packbuild"}
	if registry != nil {
		host, args = registry.Host(), append(args, "--push")
	}
	check(t, os.MkdirAll(filepath.Join(p.dir, dir), 0o750))
	p.write(t, dir+"/objects.yaml", strings.Join(objects, "\n---\n"))
	p.write(t, dir+"/build.yaml", fmt.Sprintf(`{apiVersion: packs.lemnos.dev/v1alpha1, kind: PackBuild, metadata: {name: %s},
  spec: {version: %q, repository: "%s/packs/%[1]s", namespace: %[4]s, manifests: [objects.yaml]}}`, name, version, host, namespace))
	p.lemnos(t, 0, append(args, "-f", dir+"/build.yaml", "--out", dir+"/out")...)
	check(t, yaml.Unmarshal([]byte(p.read(t, dir+"/out/clusterpack.yaml")), &built))
	return built, dir + "/out"
}

// packed is a cluster under the operator that packs are delivered to.
type packed struct {
	*asked

	registry *registrytest.Registry
}

// publish builds and pushes a pack, and creates its ClusterPack.
func (k *packed) publish(t *testing.T, name, version, namespace string, objects ...string) *packsv1.ClusterPack {
	t.Helper()
	built, dir := k.buildPack(t, k.registry, name, version, namespace, objects...)
	k.m.apply(t, k.read(t, dir+"/clusterpack.yaml"))
	return built
}

func (k *packed) deliver(t *testing.T, name, spec string) {
	t.Helper()
	k.put(t, fmt.Sprintf("{apiVersion: packs.lemnos.dev/v1alpha1, kind: PackDelivery, metadata: {name: %s}, spec: {%s}}", name, spec))
}

// awaitDelivery returns the message of one that has come to a reason.
func (k *packed) awaitDelivery(t *testing.T, name, reason string) string {
	t.Helper()
	var d packsv1.PackDelivery
	k.m.until(t, "the delivery "+name+" to be "+reason, func(ctx context.Context) bool {
		return k.m.Get(ctx, key(name), &d) == nil && d.Status.ObservedGeneration == d.Generation && condition.Of(d.Status.Conditions).Reason == reason
	})
	return condition.Of(d.Status.Conditions).Message
}

func (k *packed) awaitInstalled(t *testing.T, name, reason string) (pi packsv1.PackInstalled) {
	t.Helper()
	k.m.until(t, "the pack "+name+" to be "+reason, func(ctx context.Context) bool {
		return k.m.Get(ctx, key(packsv1.PackInstalledName("test", name)), &pi) == nil && condition.Of(pi.Status.Conditions).Reason == reason
	})
	return pi
}

func (k *packed) awaitSigned(t *testing.T, name, reason string) (p packsv1.ClusterPack) {
	t.Helper()
	k.m.until(t, "the ClusterPack "+name+" to be "+reason, func(ctx context.Context) bool {
		return k.m.Get(ctx, client.ObjectKey{Name: name}, &p) == nil && condition.Of(p.Status.Conditions).Reason == reason
	})
	return p
}

func (k *packed) awaitRemoved(t *testing.T, name string) {
	t.Helper()
	k.m.kubectl(t, 0, "-n", team, "wait", "--for=delete", "packinstalled/"+packsv1.PackInstalledName("test", name), "--timeout", "3m")
}

// expectObjects expects the cluster to have, or to lack, objects that are named as NAMESPACE KIND/NAME. One on its way out is lacking.
func (k *packed) expectObjects(t *testing.T, has bool, names ...string) {
	t.Helper()
	for _, name := range names {
		namespace, object, _ := strings.Cut(name, " ")
		if got := k.kubectl(t, "-n", namespace, "get", object, "--ignore-not-found", "-o", "jsonpath={.kind}/{.metadata.deletionTimestamp}"); (strings.HasSuffix(got, "/") && got != "/") != has {
			t.Errorf("whether the cluster has %s is not %t", name, has)
		}
	}
}

func (k *packed) pack(t *testing.T, code int, args ...string) string {
	t.Helper()
	return k.lemnos(t, code, append([]string{"pack"}, append(args, "--kubeconfig", k.m.kubeconfig)...)...)
}

func configMap(name, value string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {value: %q}}", name, value)
}

func namespaceNamed(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

func deployment(name, pod string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {tolerations: [{operator: Exists}], containers: [{name: app, image: app}], %s}}}}`, name, pod)
}

func definition(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.example.com}, spec: {group: example.com, scope: Namespaced,
  names: {kind: %s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, strings.ToLower(kind), kind)
}
