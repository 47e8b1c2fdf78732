package install_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"lemnos.dev/lemnos/api/v1alpha1"
)

func nodePool(name, metadata, fields string) object {
	return manifest(v1alpha1.APIVersion, v1alpha1.NodePoolKind, "default", v1alpha1.NodePoolName("pooled", name), metadata, "spec: {cluster: pooled, name: "+name+", "+fields+"}")
}

func talosCluster(namespace, name, workers string) object {
	return manifest(v1alpha1.APIVersion, v1alpha1.TalosClusterKind, namespace, name, "", `spec: {
		talosVersion: v1.12.6, kubernetesVersion: v1.34.3, configContract: v1.12, clusterEndpoint: 192.0.2.1, secrets: {generate: true},
		controlPlane: {nodes: [{name: cp, address: 192.0.2.1}]}, workers: [`+workers+`]}`)
}

func ownedByCluster(kind, uid string) string {
	return "ownerReferences: [{apiVersion: " + v1alpha1.APIVersion + ", kind: " + kind + ", name: pooled, uid: " + uid + ", controller: true}]"
}

// stored creates an object, and returns its UID, without which the garbage collector would take what it owns.
func (c *cluster) stored(t *testing.T, o object) string {
	u, resource := o.in(c.as(admin))
	u, err := resource.Create(t.Context(), u, metav1.CreateOptions{})
	check(t, err)
	return string(u.GetUID())
}

func addPools(t *testing.T, c *cluster) {
	mirrored := ownedByCluster(v1alpha1.TalosClusterKind, c.stored(t, talosCluster("default", "pooled", ""))) + ", labels: {" + v1alpha1.ClusterLabel + ": pooled}"
	c.create(t, manager, nodePool("mirror", mirrored, counted))
	c.create(t, manager, manifest(v1alpha1.APIVersion, v1alpha1.NodePoolKind, "default", "pooled-expanded", mirrored, "spec: {cluster: pooled, name: '{{ .Values.pool }}', "+counted+"}"))
	c.create(t, editor, nodePool("alone", "labels: {"+v1alpha1.ClusterLabel+": pooled}", counted))
	c.create(t, admin, location("azure", "azure: {account: {secretRef: {name: a}, subscription: "+subscription+", resourceGroup: a, region: a, subnetID: /subscriptions/a}}"))
}

func nodePools() []attempt {
	const (
		mirrors, owners, fixed = "edit the TalosCluster, or lemnos pool split", "Only the Lemnos manager gives", "cannot change"
		grow, disown, status   = "spec: {replicas: 2}", "metadata: {ownerReferences: null, labels: null}", "status: {size: 7}"
	)
	mirror, alone, owned := nodePool("mirror", "", ""), nodePool("alone", "", ""), ownedByCluster(v1alpha1.TalosClusterKind, "a")
	return []attempt{
		{"scale a mirror", editor, patch(mirror, grow, "scale"), mirrors},
		{"edit a mirror", admin, patch(mirror, grow), mirrors},
		{"unlink a mirror", admin, patch(mirror, "metadata: {labels: null}"), mirrors},
		{"mark a mirror", editor, patch(mirror, "metadata: {labels: {a: b}, annotations: {a: b}}"), ""},
		{"the manager edits a mirror", manager, patch(mirror, grow), ""},
		{"delete a mirror", editor, remove(mirror), ""},
		{"split a mirror", editor, patch(mirror, disown), ""},
		{"split a mirror with a new spec", editor, patch(mirror, disown+"\n"+grow), ""},
		{"split a mirror into another pool", editor, patch(mirror, disown+"\nspec: {name: other}"), fixed},
		{"orphan the mirror of a template", admin, patch(nodePool("expanded", "", ""), disown), ""},
		{"move a mirror to another owner", admin, patch(mirror, "metadata: {"+owned+"}"), owners},

		{"create one", editor, create(nodePool("new", "", counted)), ""},
		{"create one as a viewer", viewer, create(nodePool("new", "", counted)), "forbidden"},
		{"create one under another name", editor, create(manifest(v1alpha1.APIVersion, v1alpha1.NodePoolKind, "default", "new", "", "spec: {cluster: a, name: b}")), "Name this one a-b."},
		{"create a mirror", admin, create(nodePool("new", owned, counted)), owners},
		{"edit one", editor, patch(alone, grow), ""},
		{"scale one", editor, patch(alone, grow, "scale"), ""},
		{"delete one", editor, remove(alone), ""},
		{"change its cluster", admin, patch(alone, "spec: {cluster: other}"), fixed},
		{"change its pool", admin, patch(alone, "spec: {name: other}"), fixed},
		{"give it to the cluster", admin, patch(alone, "metadata: {"+owned+"}"), owners},
		{"do so in lower case", admin, patch(alone, "metadata: {"+ownedByCluster("taloscluster", "a")+"}"), owners},
		{"give it another owner", editor, patch(alone, "metadata: {"+ownedByCluster("Other", "a")+"}"), ""},
		{"report on it", admin, patch(alone, status, "status"), "Only the Lemnos manager writes the status"},
		{"the manager reports on it", manager, patch(alone, status, "status"), ""},
	}
}

func testClusterDeletion(t *testing.T, c *cluster) {
	// The finalizer keeps the namespace in sight while it is being deleted.
	team, held := namespace("leaving", ""), talosCluster("leaving", "held", "")
	c.create(t, admin, team)
	c.create(t, admin, held)
	_, clusters := held.in(c.as(admin))
	_, err := clusters.Patch(t.Context(), "held", types.MergePatchType, []byte(`{"metadata": {"finalizers": ["`+v1alpha1.Finalizer+`"]}}`), metav1.PatchOptions{})
	check(t, err)
	_, err = clusters.Patch(t.Context(), "held", types.MergePatchType, []byte(`{"status": {"nodePools": ["held-a", "held-b"]}}`), metav1.PatchOptions{}, "status")
	check(t, err)
	c.try(t, []attempt{
		{"with NodePools", admin, remove(held), "still name the cluster: held-a, held-b."},
		{"with only mirrors", editor, remove(talosCluster("default", "pooled", "")), ""},
	})

	_, namespaces := team.in(c.as(admin))
	check(t, namespaces.Delete(t.Context(), "leaving", metav1.DeleteOptions{}))
	c.try(t, []attempt{{"with its namespace", admin, remove(held), ""}})
}
