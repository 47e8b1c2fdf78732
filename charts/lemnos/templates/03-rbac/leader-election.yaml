apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "lemnos.managerMetadata" . | nindent 2 }}
rules:
  # RBAC cannot limit create by name, and a cluster can be labelled for any shard.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create, get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [lemnos-manager{{ range .Values.shards }}, lemnos-manager-{{ . }}{{ end }}]
    verbs: [update]
  {{- if .Values.access.enabled }}
  # All else comes with this profile.
  - apiGroups: [access.lemnos.dev]
    resources: [rbacprofiles]
    resourceNames: [lemnos-manager]
    verbs: [get]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "lemnos.managerMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: lemnos-manager}
subjects:
  - {kind: ServiceAccount, name: lemnos-manager, namespace: {{ quote .Release.Namespace }}}
