// Package v1alpha1 holds the types of the lemnos.dev API group. A cluster file
// and a TalosCluster resource are the same type.
//
// The package is data only: defaults, layering and checks across fields belong
// to the engine. Lists and maps use omitzero, because an empty one overrides an
// outer layer and must survive a round trip.
//
// +kubebuilder:object:generate=true
// +groupName=lemnos.dev
package v1alpha1
