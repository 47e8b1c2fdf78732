// Package v1alpha1 holds the types of the access.lemnos.dev API group: what may be
// granted on each cluster, what is asked for, and the signed result.
//
// +kubebuilder:object:generate=true
// +groupName=access.lemnos.dev
package v1alpha1
