{{- if .Values.access.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lemnos.accessMetadata" . | nindent 2 }}
---
# It can grant anything on this cluster, and so administers it. It is given no right to write a ceiling.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-access
  labels:
    {{- include "lemnos.accessLabels" . | nindent 4 }}
rules:
  - apiGroups: [access.lemnos.dev]
    resources: [rbacpolicies, permissionsets]
    verbs: [get, list, watch]
  # The sweep asks for profiles.
  - apiGroups: [access.lemnos.dev]
    resources: [rbacprofiles]
    verbs: [get, list, watch, create]
  - apiGroups: [access.lemnos.dev]
    resources: [permissionsnapshots]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [access.lemnos.dev]
    resources: [rbacpolicies/status, rbacprofiles/status, permissionsnapshots/status]
    verbs: [update, patch]
  - apiGroups: [lemnos.dev]
    resources: [talosclusters]
    verbs: [get, list, watch]
  - apiGroups: [lemnos.dev]
    resources: [talosclusters/finalizers]
    verbs: [update]
  # For the signing keys, and the way into each cluster.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  # For the profiles of this cluster.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles, rolebindings, clusterrolebindings]
    verbs: [list, create, update, patch, delete, bind, escalate]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, create, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [create]
  - apiGroups: ["", events.k8s.io]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lemnos-access
  labels:
    {{- include "lemnos.accessLabels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lemnos-access}
subjects:
  - {kind: ServiceAccount, name: lemnos-access, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lemnos.accessMetadata" . | nindent 2 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [lemnos-access]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "lemnos.accessMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lemnos-access}
subjects:
  - {kind: ServiceAccount, name: lemnos-access, namespace: {{ quote .Release.Namespace }}}
{{- end }}
