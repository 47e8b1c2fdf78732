{{- if .Values.access.enabled }}
apiVersion: access.lemnos.dev/v1alpha1
kind: PermissionSet
metadata:
  name: lemnos-manager
  labels:
    {{- include "lemnos.managerLabels" . | nindent 4 }}
spec:
  description: What the Lemnos manager needs on the management cluster
  rules:
    {{- include "lemnos.managerRules" . | nindent 4 }}
---
apiVersion: access.lemnos.dev/v1alpha1
kind: RBACProfile
metadata:
  {{- include "lemnos.managerMetadata" . | nindent 2 }}
spec:
  management: true
  principal: {kind: ServiceAccount, name: lemnos-manager, namespace: {{ quote .Release.Namespace }}}
  grants:
    - permissionSets: [lemnos-manager]
{{- end }}
