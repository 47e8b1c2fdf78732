// Package permissionv1 is the generated code of the PermissionService, which the agent
// serves in each cluster that has an RBACPolicy.
package permissionv1
