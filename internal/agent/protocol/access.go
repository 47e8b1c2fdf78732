package protocol

import (
	"crypto/sha256"
	"fmt"
)

const (
	// AccessName is that of the Service, the webhook, and the Secret with their certificate. A
	// cluster has them only under an RBACPolicy, and the Secret is what turns the agent's part on.
	AccessName = "lemnos-access"
	// AccessHost is in that certificate.
	AccessHost = AccessName + "." + Namespace + ".svc"
	// WebhookPort is on the agent's pod.
	WebhookPort = 8443
	// PermissionPort is that of the PermissionService, on the same pod.
	PermissionPort = 8444
	// Audience must be that of a token for the PermissionService, so that the agent never holds one for the API.
	Audience = "access.lemnos.dev"
)

// WebhookPath is known only to who can read the key or the webhook's configuration. The API
// server shows no certificate, and this keeps other pods from making up audit events.
func WebhookPath(key []byte) string {
	return fmt.Sprintf("/rbac/%.16x", sha256.Sum256(append([]byte("webhook path\n"), key...)))
}
