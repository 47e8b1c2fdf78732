package component

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/compiler/files"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// ReadPack returns the pack that was last written to a folder. That may also be the one around it, as packbuild writes it.
func ReadPack(dir string) (artifact.Pack, error) {
	if _, err := os.Stat(filepath.Join(dir, "artifact", "index.json")); err == nil {
		dir = filepath.Join(dir, "artifact")
	}
	path := filepath.Join(dir, "index.json")
	text, err := files.Read(path, artifact.MaxManifestSize)
	if errors.Is(err, fs.ErrNotExist) {
		return artifact.Pack{}, fmt.Errorf("%s holds no built pack: lemnos compile packbuild --out DIR writes one", dir)
	} else if err != nil {
		return artifact.Pack{}, fmt.Errorf("read %s: %w", path, err)
	}
	var index struct {
		Manifests []struct {
			Digest string `json:"digest"`
		} `json:"manifests"`
	}
	if json.Unmarshal(text, &index) != nil || len(index.Manifests) != 1 {
		return artifact.Pack{}, fmt.Errorf("%s is not the index of exactly one artifact: build the pack again", path)
	}
	return artifact.Read(dir, index.Manifests[0].Digest)
}

// OfPack returns what the operator wants covered before it applies a pack to a cluster with
// certain roles and bindings. If those are nil, it knows only a few of Kubernetes' own roles.
func OfPack(p artifact.Pack, cluster []access.Object) (*Component, error) {
	shipped, err := access.ObjectsIn(p.Objects, cmp.Or(p.Namespace, metav1.NamespaceDefault), pack.Labels(p.Name))
	if err != nil {
		return nil, err
	}
	c, lacks := &Component{Name: p.Name, Version: p.Version}, "which neither it nor the cluster has"
	if cluster == nil {
		cluster, lacks = builtInRoles(), "which it does not ship: to read the rules from a cluster, add --kubeconfig FILE"
		c.Notes = aggregated(shipped)
	}
	var unknown []string
	if c.Rights, unknown = access.Shipped(shipped, cluster); len(unknown) > 0 {
		return nil, fmt.Errorf("the pack %s binds %s, %s", p.Name, strings.Trim(fmt.Sprintf("%q", unknown), "[]"), lacks)
	}
	return c, nil
}

// aggregated has a note for each bound role that can get more rules in a cluster.
func aggregated(shipped []access.Object) (notes []string) {
	for _, role := range shipped {
		binds := func(o access.Object) bool { return o.RoleRef.Kind == role.Kind && o.RoleRef.Name == role.Name }
		if role.AggregationRule != nil && slices.ContainsFunc(shipped, binds) {
			notes = append(notes, fmt.Sprintf("The ClusterRole %q is aggregated, and only the pack's own parts are counted. To count a cluster's too, add --kubeconfig FILE.", role.Name))
		}
	}
	return notes
}

// builtInRoles are those that packs commonly bind, and whose rules are the same in every cluster.
func builtInRoles() []access.Object {
	role := func(kind, namespace, name string, rules ...rbacv1.PolicyRule) access.Object {
		return access.Object{TypeMeta: metav1.TypeMeta{Kind: kind}, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Rules: rules}
	}
	create := func(group, resource string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{Verbs: []string{"create"}, APIGroups: []string{group}, Resources: []string{resource}}
	}
	return []access.Object{
		role(access.ClusterRole, "", "cluster-admin", everything(), rbacv1.PolicyRule{Verbs: []string{"*"}, NonResourceURLs: []string{"*"}}),
		role(access.ClusterRole, "", "system:auth-delegator", create("authentication.k8s.io", "tokenreviews"), create("authorization.k8s.io", "subjectaccessreviews")),
		role(access.Role, metav1.NamespaceSystem, "extension-apiserver-authentication-reader", rbacv1.PolicyRule{
			Verbs: []string{"get", "list", "watch"}, APIGroups: []string{""}, Resources: []string{"configmaps"}, ResourceNames: []string{"extension-apiserver-authentication"},
		}),
	}
}

func everything() rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: []string{"*"}, APIGroups: []string{"*"}, Resources: []string{"*"}}
}
