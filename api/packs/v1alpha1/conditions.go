package v1alpha1

// Reasons of the condition Ready, beside those that all of Lemnos's kinds have.
const (
	// ReasonSigned is that of a ClusterPack that can be delivered.
	ReasonSigned = "Signed"
	// ReasonNoKey means that management has no key, and so trusts nothing.
	ReasonNoKey = "NoKey"
	// ReasonUntrusted means that a signature is missing or wrong, or that its key is not trusted.
	ReasonUntrusted = "Untrusted"
	ReasonRevoked   = "Revoked"

	// ReasonInstalled means that the pack has been applied, and has become healthy.
	ReasonInstalled = "Installed"
	// ReasonArtifactRefused means that the artifact is altered, malformed or too large.
	ReasonArtifactRefused = "ArtifactRefused"
	// ReasonWaitingForCluster means that the cluster is not up, or cannot be reached.
	ReasonWaitingForCluster = "WaitingForCluster"
	// ReasonWaitingForPack means that a pack which must come first, or go first, has not.
	ReasonWaitingForPack = "WaitingForPack"
	// ReasonConflict means that two deliveries, or two packs, want the same thing.
	ReasonConflict = "Conflict"
)
