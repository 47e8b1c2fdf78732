package executor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/access"
	"lemnos.dev/lemnos/internal/pack"
	"lemnos.dev/lemnos/internal/pack/artifact"
)

// checkAccess refuses a pack whose RBAC would give somebody what no profile of theirs does.
func (d *delivery) checkAccess(ctx context.Context, content artifact.Pack) (refusal *Outcome) {
	if d.Snapshot == nil {
		return nil
	}
	refuse := func(reason, format string, args ...any) *Outcome {
		return new(failed(reason, "Nothing is applied: "+fmt.Sprintf(format, args...)))
	}
	shipped, err := access.ObjectsIn(content.Objects, cmp.Or(content.Namespace, metav1.NamespaceDefault), pack.Labels(content.Name))
	var live []access.Object
	if len(shipped) > 0 {
		live, err = d.rbac.All(ctx)
	}
	if err != nil {
		return refuse(v1alpha1.ReasonRunFailed, "%v.", err)
	}
	held, unknown := access.Shipped(shipped, live)
	switch left, err := access.Uncovered(held, d.Snapshot.Profiles); {
	case len(unknown) > 0:
		return refuse(v1alpha1.ReasonRunFailed, "it binds the %s, which neither it nor the cluster has, so that no profile can be seen to cover it.", unknown[0])
	case err != nil:
		return refuse(v1alpha1.ReasonRunFailed, "%v.", err)
	case len(left) > 0:
		return refuse(accessv1.ReasonWaitingForProfile, "it ships RBAC that no provisioned RBACProfile covers; lemnos compile component --pack writes those. By the %s, the %s could %s.",
			left[0].Name, left[0].Principal, strings.Join(access.Describe(left[0].Grants...), "; "))
	}
	return nil
}
