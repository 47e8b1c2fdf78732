package hub

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	packsv1 "lemnos.dev/lemnos/api/packs/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/agent/protocol"
	"lemnos.dev/lemnos/internal/engine"
	"lemnos.dev/lemnos/internal/operator/env"
	"lemnos.dev/lemnos/internal/operator/link"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/sandbox/sandboxtest"
)

// tenant is a second real cluster, named prod, whose kubelets run the real lemnosd.
type tenant struct {
	client.Client

	running *sandboxtest.Management
	tc      *v1alpha1.TalosCluster
	record  pack.Record
}

// The objects of the pack web.
var manifests = []string{
	`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: settings}, data: {colour: blue}}`,
	`{apiVersion: v1, kind: Secret, metadata: {namespace: default, name: token}, data: {a: YQ==}}`,
	`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: web}}`,
}

func (r *rig) addTenant(t testing.TB, status v1alpha1.TalosClusterStatus) *tenant {
	t.Helper()
	lemnosd := filepath.Join(t.TempDir(), "lemnosd")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", lemnosd, "lemnos.dev/lemnos/cmd/lemnosd").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	running := sandboxtest.StartManagement(t, sandboxtest.ManagementOptions{Lemnosd: lemnosd})
	c, config, err := connect(running.Kubeconfig, "")
	must(t, err)
	tc := r.addCluster(t, "prod", false, status)
	l := &link.Link{Access: engine.KubernetesAccess{Server: config.Host, ServerName: config.ServerName, CA: config.CAData, Cert: config.CertData, Key: config.KeyData, Token: config.BearerToken}}
	l.Provided.CA = config.CAData
	must(t, r.manager.Create(t.Context(), &corev1.Namespace{ObjectMeta: env.Meta(tc, "", v1alpha1.TenantNamespace(tc.Name))}))
	must(t, l.Store(t.Context(), r, tc))
	return &tenant{Client: c, running: running, tc: tc}
}

// apply does what the installer does for the pack web.
func (c *tenant) apply(t testing.TB, digest string) {
	t.Helper()
	revision := packsv1.Revision{Number: 1, Version: "1", Digest: digest, At: metav1.Now()}
	c.record.Name, c.record.Unfinished = "web", &revision
	c.writeRecord(t)
	c.record.Inventory = nil
	for _, text := range manifests {
		object := &unstructured.Unstructured{}
		must(t, yaml.Unmarshal([]byte(text), object))
		object.SetLabels(map[string]string{pack.MemberLabel: "true", pack.OwnerLabel("web"): "true"})
		must(t, c.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(pack.FieldManager("web")), client.ForceOwnership))
		c.record.Inventory = append(c.record.Inventory, pack.Item{Ref: pack.RefOf(object), Fingerprint: pack.Fingerprint(object, "web")})
	}
	c.record.Revisions, c.record.Unfinished = []packsv1.Revision{revision}, nil
	c.writeRecord(t)
}

func (c *tenant) writeRecord(t testing.TB) {
	t.Helper()
	must(t, client.IgnoreAlreadyExists(c.Create(t.Context(), c.record.ConfigMap())))
	must(t, c.Update(t.Context(), c.record.ConfigMap()))
}

func patch(t testing.TB, c client.Client, object client.Object, text string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	must(t, c.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, body)))
}

func (c *tenant) edit(t testing.TB, text string) {
	t.Helper()
	patch(t, c, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "settings"}}, text)
}

func (c *tenant) awaitReceipt(t testing.TB, want string) *packsv1.PackReceipt {
	t.Helper()
	receipt := &packsv1.PackReceipt{}
	await(t, want, func() string {
		if err := c.Get(t.Context(), client.ObjectKey{Namespace: protocol.Namespace, Name: "web"}, receipt); err != nil {
			return err.Error()
		}
		return reasons(receipt.Status.Conditions)
	})
	return receipt
}

func (c *tenant) secret(t testing.TB) *corev1.Secret {
	t.Helper()
	return get[corev1.Secret](t, c, protocol.Namespace, protocol.Name)
}

func (c *tenant) killAgent(t testing.TB) {
	t.Helper()
	var pods corev1.PodList
	must(t, c.List(t.Context(), &pods, client.InNamespace(protocol.Namespace)))
	c.running.KillPod(t, protocol.Namespace, pods.Items[0].Name)
}

// versions has the resource version of all that the hub and the agent write, but for the Lease.
func (c *tenant) versions(t testing.TB, r *rig) string {
	t.Helper()
	all := map[string]string{}
	note := func(from client.Reader, apiVersion, kind, namespace string) {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
		if err := from.List(t.Context(), list, client.InNamespace(namespace)); !meta.IsNoMatchError(err) {
			must(t, err)
		}
		for _, item := range list.Items {
			all[fmt.Sprint(kind, " ", namespace, "/", item.GetName())] = item.GetResourceVersion()
		}
	}
	note(r, v1alpha1.APIVersion, "TalosCluster", team)
	note(r, v1alpha1.APIVersion, "AgentLog", team)
	note(r, "v1", "Secret", team)
	note(c, "v1", "Secret", protocol.Namespace)
	note(c, "v1", "ConfigMap", protocol.Namespace)
	note(c, packsv1.APIVersion, "PackReceipt", protocol.Namespace)
	text, err := json.Marshal(all)
	must(t, err)
	return string(text)
}
