package install_test

import (
	"fmt"
	"strings"
	"testing"

	packs "lemnos.dev/lemnos/api/packs/v1alpha1"
)

func testClusterPackRules(t *testing.T, c *cluster) {
	digest := "sha256:" + strings.Repeat("a", 64)
	spec := fmt.Sprintf("name: web, version: 1.0.0, digest: %q, repository: 'registry.example.com:5000/packs/web'", digest)
	pack := func(name, spec string) object {
		return manifest(packs.APIVersion, packs.ClusterPackKind, "", name, "", "spec: {"+spec+"}")
	}
	with := func(from, to string) request { return create(pack("new", strings.Replace(spec, from, to, 1))) }
	good, revoked := pack("good", spec), pack("revoked", spec+", revoked: true")
	c.create(t, admin, good)
	c.create(t, admin, revoked)

	c.try(t, []attempt{
		{"a version that must be respelled", admin, create(pack(packs.ClusterPackName("web", "1.0_RC"), strings.Replace(spec, "1.0.0", "1.0_RC", 1))), ""},
		{"a long name", admin, with("web", strings.Repeat("a", 41)), "spec.name"},
		{"a version that is no label", admin, with("1.0.0", "1.0.0+1"), "spec.version"},
		{"another hash", admin, with("sha256", "sha512"), "spec.digest"},
		{"a repository with a tag", admin, with("packs/web", "packs/web:1"), "spec.repository"},
		{"a new name", admin, patch(good, "spec: {name: other}"), "name cannot change"},
		{"a new version", admin, patch(good, "spec: {version: 1.0.1}"), "version cannot change"},
		{"a new digest", admin, patch(good, "spec: {digest: 'sha256:"+strings.Repeat("b", 64)+"'}"), "digest cannot change"},
		{"a new repository", admin, patch(good, "spec: {repository: mirror.example.com/web, pullSecretName: mirror}"), ""},
		{"revoking", admin, patch(good, "spec: {revoked: true}"), ""},
		{"unrevoking", admin, patch(revoked, "spec: {revoked: false}"), "cannot be undone"},
		{"dropping the revocation", admin, patch(revoked, "spec: {revoked: null}"), "cannot be undone"},
	})
}
