apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "lemnos.managerMetadata" . | nindent 2 }}
{{- if not .Values.access.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: lemnos-manager
  labels:
    {{- include "lemnos.managerLabels" . | nindent 4 }}
rules:
  {{- include "lemnos.managerRules" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: lemnos-manager
  labels:
    {{- include "lemnos.managerLabels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lemnos-manager}
subjects:
  - {kind: ServiceAccount, name: lemnos-manager, namespace: {{ quote .Release.Namespace }}}
{{- end }}
