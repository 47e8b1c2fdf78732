package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// APIVersion is the apiVersion of every object in this package.
const APIVersion = "access.lemnos.dev/v1alpha1"

// GroupVersion is APIVersion in its parts.
var GroupVersion = schema.GroupVersion{Group: "access.lemnos.dev", Version: "v1alpha1"}

// AddToScheme registers every kind.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&PermissionSet{}, &PermissionSetList{}, &RBACPolicy{}, &RBACPolicyList{}, &RBACProfile{}, &RBACProfileList{},
		&PermissionSnapshot{}, &PermissionSnapshotList{}, &PermissionSnapshotReceipt{}, &PermissionSnapshotReceiptList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
