package call

import (
	"lemnos.dev/lemnos/internal/engine/facts"
	"lemnos.dev/lemnos/internal/engine/manifest"
	"lemnos.dev/lemnos/internal/version"
)

// Kubernetes is a call to the cluster's API. All are safe to repeat, and their
// effect can be seen at once.
type Kubernetes interface {
	Call
	kubernetes()
}

type toKubernetes struct{}

func (toKubernetes) kubernetes() {}

// Cordon makes a Node unschedulable and marks the cordon as Lemnos's. One
// that somebody else has cordoned is left as it is.
type Cordon struct {
	toKubernetes

	Node string
	For  facts.Purpose
}

// Name implements Call.
func (Cordon) Name() string { return "cordon" }

// Uncordon makes a Node schedulable and removes Lemnos's mark.
type Uncordon struct {
	toKubernetes

	Node string
}

// Name implements Call.
func (Uncordon) Name() string { return "uncordon" }

// Evict asks for each pod to be evicted, and fails with ErrNotNow if any was
// refused. It never deletes a pod.
type Evict struct {
	toKubernetes

	Pods []facts.Pod
}

// Name implements Call.
func (Evict) Name() string { return "evict" }

// DeleteNode deletes a Node.
type DeleteNode struct {
	toKubernetes

	Node string
}

// Name implements Call.
func (DeleteNode) Name() string { return "delete-node" }

// DeleteToken deletes a bootstrap token.
type DeleteToken struct {
	toKubernetes

	ID string
}

// Name implements Call.
func (DeleteToken) Name() string { return "delete-token" }

// AskForVersion has the manager upgrade a hosted control plane. An executor has
// no right to, since whoever can edit that object can run pods beside it.
type AskForVersion struct {
	toKubernetes

	Version version.Version
}

// Name implements Call.
func (AskForVersion) Name() string { return "ask-for-version" }

// SyncManifests applies bootstrap manifests over their live objects, unless
// those have been replaced since they were seen.
type SyncManifests struct {
	toKubernetes

	Manifests []manifest.Manifest
}

// Name implements Call.
func (SyncManifests) Name() string { return "sync-manifests" }

// InstallPack takes the front end's cniPack as far as it goes without waiting.
type InstallPack struct{ toKubernetes }

// Name implements Call.
func (InstallPack) Name() string { return "install-pack" }
