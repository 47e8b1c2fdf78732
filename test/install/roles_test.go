package install_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func testRoles(t *testing.T, c *cluster) {
	// Each question is a verb, a resource with its group, and a namespace.
	for _, tt := range []struct {
		as       user
		question string
		want     bool
	}{
		{manager, "get secrets default", true},
		{manager, "list secrets default", false},
		{manager, "watch secrets default", false},
		{manager, "create pods " + tenant, false},
		{manager, "delete namespaces " + tenant, false},
		{manager, "escalate roles.rbac.authorization.k8s.io " + tenant, false},
		{manager, "delete talosclusters.lemnos.dev default", false},
		{manager, "approve runnerconfigs.lemnos.dev default", false},
		{manager, "update leases.coordination.k8s.io lemnos-system", true},
		{manager, "create leases.coordination.k8s.io kube-system", false},
		{viewer, "list clusterlogs.lemnos.dev default", true},
		{viewer, "patch talosclusters.lemnos.dev default", false},
		{editor, "create talosclusters.lemnos.dev default", true},
		{editor, "list runnerconfigs.lemnos.dev default", true},
		{editor, "delete nodepools.lemnos.dev default", true},
		{editor, "get rosters.lemnos.dev default", true},
		{editor, "update rosters.lemnos.dev default", false},
		{editor, "update locations.lemnos.dev default", false},
		{editor, "get secrets lemnos-system", false},
		{viewer, "get secrets lemnos-system", false},
		{viewer, "list rosters.lemnos.dev default", true},
		{viewer, "create nodepools.lemnos.dev default", false},
		{editor, "patch hosts.lemnos.dev default", false},
		{editor, "approve runnerconfigs.lemnos.dev default", false},
		{approver, "patch talosclusters.lemnos.dev default", false},
		{approver, "get talosclusters.lemnos.dev default", true},
		{approver, "override clustermaintenances.lemnos.dev default", false},
		{manager, "get persistentvolumeclaims " + tenant, true},
		{manager, "create clusterresets.lemnos.dev default", false},
		{manager, "delete nodemaintenances.lemnos.dev default", false},
		{manager, "watch hardeningprofiles.lemnos.dev default", true},
		{manager, "patch clustermaintenances.lemnos.dev default", false},
		{manager, "patch talosetcdbackupschedules.lemnos.dev default", false},
		{manager, "delete driftsignals.lemnos.dev default", true},
		{manager, "update agentlogs.lemnos.dev default", true},
		{viewer, "list agentlogs.lemnos.dev default", true},
		{editor, "delete agentlogs.lemnos.dev default", false},
		{viewer, "list driftsignals.lemnos.dev default", true},
		{viewer, "list upgradepolicies.lemnos.dev default", true},
		{viewer, "create etcdmaintenances.lemnos.dev default", false},
		{editor, "create hardeningprofiles.lemnos.dev default", true},
		{editor, "delete clustermaintenances.lemnos.dev default", false},
		{archivist, "create talosetcdbackupschedules.lemnos.dev default", true},
		{requester, "create talosmachineconfigbackupschedules.lemnos.dev default", true},
		{requester, "delete clustermaintenances.lemnos.dev default", false},
		{maintainer, "create clustermaintenances.lemnos.dev default", true},
		{maintainer, "create nodeoperations.lemnos.dev default", false},
	} {
		words := strings.Fields(tt.question)
		resource, group, _ := strings.Cut(words[1], ".")
		review, reviews := object(fmt.Sprintf(
			"{apiVersion: authorization.k8s.io/v1, kind: SelfSubjectAccessReview, spec: {resourceAttributes: {verb: %s, resource: %s, group: %q, namespace: %s, name: lemnos-manager}}}",
			words[0], resource, group, words[2])).in(c.as(tt.as))
		// Roles are aggregated by a controller.
		eventually(t, func() error {
			answer, err := reviews.Create(t.Context(), review, metav1.CreateOptions{})
			if err != nil {
				return err
			}
			if got, _, _ := unstructured.NestedBool(answer.Object, "status", "allowed"); got != tt.want {
				return fmt.Errorf("%s may %s: %t", tt.as.name, tt.question, got)
			}
			return nil
		})
	}
}
