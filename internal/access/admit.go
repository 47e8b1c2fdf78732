package access

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	accessv1 "lemnos.dev/lemnos/api/access/v1alpha1"
	"lemnos.dev/lemnos/api/v1alpha1"
)

// LemnosUser is the name under which Lemnos works on a cluster whose CA it has.
const LemnosUser = "lemnos"

var (
	// systemUsers write RBAC for Kubernetes itself. It keeps their prefix from other authenticators.
	systemUsers = []string{
		"system:apiserver", "system:kube-controller-manager",
		serviceAccountPrefix + "kube-system:clusterrole-aggregation-controller",
		serviceAccountPrefix + "kube-system:generic-garbage-collector",
		serviceAccountPrefix + "kube-system:namespace-controller",
	}
	// systemMasters are Lemnos and Talos. An identity provider could issue their names, so the group must be there too.
	systemMasters = []string{LemnosUser, "talos:admin"}
)

// NotSystem is true, in CEL, of a request that is neither a system component's nor an owner's. The API server asks the webhook about no other.
func NotSystem(owners []string) string {
	list := func(names []string) []byte {
		text, _ := json.Marshal(names) // A list of strings is the same in JSON and in CEL.
		return text
	}
	return fmt.Sprintf("!(request.userInfo.username in %s || request.userInfo.username in %s && %q in request.userInfo.groups)", list(slices.Concat(systemUsers, owners)), list(systemMasters), Masters)
}

// Write is a request to change a role or a binding.
type Write struct {
	User User
	// Before is nil for a creation, and After for a deletion.
	Before, After *Object
}

// Verdict is what becomes of a Write. It is the reason of its audit event.
type Verdict string

// The values of Verdict.
const (
	// Routine is allowed, and not recorded.
	Routine Verdict = ""
	// Allowed is somebody else's, and either exempt or one that only takes rights away.
	Allowed Verdict = "RBACAllowed"
	// Audited would have been denied in strict mode.
	Audited Verdict = "RBACAudited"
	Denied  Verdict = "RBACDenied"
)

// Admit judges a write by who asks for it, and says why. No mark on the new object counts in its favour.
// A snapshot that has expired still holds here, or cutting a cluster off would end its enforcement.
func (s *Snapshot) Admit(w Write) (Verdict, string) {
	switch u := w.User; {
	case slices.Contains(systemUsers, u.Name) || slices.Contains(systemMasters, u.Name) && slices.Contains(u.Groups, Masters) || slices.Contains(s.Owners, u.Name):
		return Routine, ""
	case w.changesNothing():
		return Routine, ""
	case slices.ContainsFunc(s.Exempt, u.is):
		return Allowed, "the policy exempts them"
	case w.After == nil && w.Before.Labels[v1alpha1.ManagedByLabel] != v1alpha1.ManagedBy:
		return Allowed, "that only takes rights away"
	}
	why := "only Lemnos writes RBAC in this cluster"
	if w.After != nil && w.After.Annotations[OwnerAnnotation] != "" {
		why += ", and the annotation " + OwnerAnnotation + " is no proof of that"
	}
	if s.Mode == accessv1.ModeStrict {
		return Denied, why
	}
	return Audited, why
}

// changesNothing lets whoever applies the same manifests again, or lifts a finalizer, go on.
func (w Write) changesNothing() bool {
	if w.Before == nil || w.After == nil || !w.After.GrantsAs(w.Before) || w.After.Annotations[OwnerAnnotation] != w.Before.Annotations[OwnerAnnotation] {
		return false
	}
	// Labels decide what is aggregated, and an owner can have an object collected.
	return maps.Equal(w.After.Labels, w.Before.Labels) && len(w.After.OwnerReferences) <= len(w.Before.OwnerReferences)
}
