# Packs and the manager wait for what these say. Others may delete them, and edit their metadata.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-access-records
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [access.lemnos.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [permissionsnapshots, permissionsnapshots/status, rbacprofiles/status]
  matchConditions:
    - name: others
      expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:lemnos-access'
  validations:
    - expression: oldObject != null && dyn(object).?spec == dyn(oldObject).?spec && dyn(object).?status == dyn(oldObject).?status
      reason: Forbidden
      message: Only Lemnos's access controllers write a PermissionSnapshot, or the status of an RBACProfile. Edit the profile's spec instead.
---
{{ include "lemnos.binding" (dict "name" "lemnos-access-records" "root" .) }}
