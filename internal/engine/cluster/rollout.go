package cluster

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"

	"lemnos.dev/lemnos/api/v1alpha1"
	"lemnos.dev/lemnos/internal/diag"
	"lemnos.dev/lemnos/internal/engine/gate"
)

// The checks that every rollout has. A gate cannot take their names.
const (
	CheckNodeReady   = "node-ready"
	CheckDrain       = "drain"
	CheckSettle      = "settle"
	CheckRemovedAPIs = "removed-apis"
	// CheckEveryNode holds a rotation or a reset for a node that cannot take part.
	CheckEveryNode = "every-node"
	// CheckSalvage holds a restore until a member's data is copied.
	CheckSalvage = "salvage"
	// CheckBackup holds an upgrade of etcd until there is a backup.
	CheckBackup = "backup-first"
)

// Checks lists the built-in checks that can be skipped.
func Checks() []string {
	return []string{CheckNodeReady, CheckDrain, CheckSettle, CheckRemovedAPIs, CheckEveryNode, CheckSalvage, CheckBackup}
}

// Rollout is the pace of changes to a node's pool.
type Rollout struct {
	MaxUnavailable intstr.IntOrString
	Settle         time.Duration
	// DrainTimeout is zero for no limit.
	DrainTimeout time.Duration
	Gates        []*gate.Gate
	// Manual is set if the operator waits for approval.
	Manual bool
}

// AtOnce returns how many nodes of a pool of some size may be worked on at once.
func (r Rollout) AtOnce(size int) int {
	// Resolve has checked the value.
	n, _ := intstr.GetScaledValueFromIntOrPercent(&r.MaxUnavailable, size, false)
	return max(n, 1)
}

// rollout checks the settings at field, and returns them laid over outer.
func (r *resolver) rollout(outer Rollout, field diag.Path, in *v1alpha1.Rollout) Rollout {
	if in == nil {
		return outer
	}
	if limit := in.MaxUnavailable; limit != nil {
		outer.MaxUnavailable = r.maxUnavailable(field.Child("maxUnavailable"), *limit)
	}
	outer.Settle = r.duration(outer.Settle, field.Child("settle"), in.Settle)
	outer.DrainTimeout = r.duration(outer.DrainTimeout, field.Child("drainTimeout"), in.DrainTimeout)
	if in.Approval != "" {
		outer.Manual = oneOf(r, field.Child("approval"), in.Approval, v1alpha1.ApprovalAuto, v1alpha1.ApprovalManual) == v1alpha1.ApprovalManual
	}

	if in.Gates != nil {
		outer.Gates = nil
		for i, g := range in.Gates {
			outer.Gates = append(outer.Gates, r.gate(field.Child("gates"), i, g))
		}
	}
	return outer
}

func (r *resolver) maxUnavailable(field diag.Path, limit intstr.IntOrString) intstr.IntOrString {
	// A count in quotes is still a count.
	limit = intstr.Parse(limit.String())
	n, err := intstr.GetScaledValueFromIntOrPercent(&limit, 100, false)
	if err != nil || n < 1 || n > 100 && limit.Type == intstr.String {
		r.Add(diag.Errorf(field, "%q is neither a count from 1 nor a percentage", limit.String()).WithFix(`Write one such as 2 or "25%%".`))
	}
	return limit
}

func (r *resolver) duration(outer time.Duration, field diag.Path, text string) time.Duration {
	if text == "" {
		return outer
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		r.Add(diag.Errorf(field, "%q is not a duration", text).WithFix("Write one with its unit, such as 90s, 10m or 2h."))
	}
	return d
}

func (r *resolver) gate(list diag.Path, i int, in v1alpha1.Gate) *gate.Gate {
	field, g := list.Index(i), &gate.Gate{Name: in.Name}
	switch name := field.Child("name"); {
	case in.Name == "":
		r.missing(name, "ceph-healthy")
	case slices.Contains(Checks(), in.Name) || in.Name == "quorum":
		r.Add(diag.Errorf(name, "%s is the name of a built-in check", in.Name).WithFix("Choose another."))
	case r.dnsName(name, in.Name):
		r.claim(name, "gate in "+string(list)+" named", in.Name)
	}

	switch condition, object := in.NodeCondition, in.Object; {
	case condition != nil && object == nil && in.Expression == "":
		if condition.Type == "" {
			r.missing(field.Child("nodeCondition").Child("type"), "DiskPressure")
		}
		// YAML users write true without quotes or a capital.
		status := strings.ToLower(cmp.Or(condition.Status, "true"))
		g.Condition, g.Wanted = condition.Type, oneOf(r, field.Child("nodeCondition").Child("status"), status, "true", "false") == "true"
	case condition == nil && object != nil && in.Expression != "":
		g.Objects = r.objects(field.Child("object"), object)
		if err := g.Compile(in.Expression); err != nil {
			r.Add(diag.Errorf(field.Child("expression"), "%v", err).WithFix("Write CEL that is true or false, such as object.status.phase == 'Ready'."))
		}
	default:
		r.Add(diag.Errorf(field, "a gate has either nodeCondition, or object and expression").WithFix("Set one of the two."))
	}
	return g
}

func (r *resolver) objects(field diag.Path, in *v1alpha1.ObjectSelector) gate.Selector {
	if gv, err := schema.ParseGroupVersion(in.APIVersion); err != nil || gv.Version == "" {
		r.Add(diag.Errorf(field.Child("apiVersion"), "%q is not an API version", in.APIVersion).WithFix("Write one such as v1 or ceph.rook.io/v1."))
	}
	switch in.Kind {
	case "":
		r.missing(field.Child("kind"), "CephCluster")
	case "Secret":
		r.Add(diag.Errorf(field.Child("kind"), "a gate cannot read Secrets, since its errors are shown").WithFix("Check another object."))
	}
	if _, err := labels.Parse(in.LabelSelector); err != nil {
		r.Add(diag.Errorf(field.Child("labelSelector"), "%q is not a label selector", in.LabelSelector).WithFix("Write one such as app=db."))
	}
	return gate.Selector(*in)
}

// RolloutOf returns the settings for a pool, or the cluster's if it has no such pool.
func (c *Cluster) RolloutOf(pool string) Rollout {
	if rollout, ok := c.PoolRollouts[pool]; ok {
		return rollout
	}
	return c.Rollout
}
