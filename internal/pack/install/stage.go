package install

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"lemnos.dev/lemnos/internal/pack"
)

// Stage is a part of an installation.
type Stage int

// The stages, in order. The first four apply objects.
const (
	// Foundations are namespaces and CRDs, which packs may share.
	Foundations Stage = iota
	Access
	ClusterObjects
	Workloads
	Health
	Prune
)

// Stages lists them all.
func Stages() []Stage { return []Stage{Foundations, Access, ClusterObjects, Workloads, Health, Prune} }

// String is the action of the stage's step in a run.
func (s Stage) String() string {
	return [...]string{"apply-foundations", "apply-rbac", "apply-cluster-objects", "apply-workloads", "await-health", "prune"}[s]
}

var (
	namespaceKind = schema.GroupKind{Kind: "Namespace"}
	crdKind       = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	jobKind       = schema.GroupKind{Group: "batch", Kind: "Job"}
	secretKind    = schema.GroupKind{Kind: "Secret"}
)

func stageOf(ref pack.Ref) Stage {
	switch kind := ref.GroupKind(); {
	case kind == namespaceKind || kind == crdKind:
		return Foundations
	case kind.Group == "rbac.authorization.k8s.io" || kind == schema.GroupKind{Kind: "ServiceAccount"}:
		return Access
	case ref.Namespace == "":
		return ClusterObjects
	}
	return Workloads
}

func isBuiltIn(group string) bool {
	return !strings.Contains(group, ".") || strings.HasSuffix(group, ".k8s.io") && group != "gateway.networking.k8s.io"
}

// rank orders the objects of a stage: what pods read comes before them, and what can refuse a write comes last.
func rank(ref pack.Ref) int {
	switch kind := ref.GroupKind(); {
	case kind.Group == "" && kind.Kind != "Pod":
		return 0
	case kind.Group == "admissionregistration.k8s.io":
		return 2
	}
	return 1
}
