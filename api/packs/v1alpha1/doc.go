// Package v1alpha1 holds the types of the packs.lemnos.dev API group: add-ons
// that are rendered once, signed, and delivered to many clusters.
//
// +kubebuilder:object:generate=true
// +groupName=packs.lemnos.dev
package v1alpha1
