# The manager makes and prunes the backups of schedules. It asks for nothing else, and
# deletes no request that a user wrote, which GitOps would create again.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-manager-requests
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [CREATE, DELETE]
        resources: [{{ include "lemnos.requests" "" }}]
  matchConditions:
    - name: manager
      expression: request.userInfo.username == {{ include "lemnos.managerUser" . }}
  validations:
    - expression: >-
        request.operation != 'CREATE' || request.resource.resource == 'talosmachineconfigbackups' ||
        request.resource.resource == 'etcdmaintenances' && dyn(object).spec.operation == 'backup'
      reason: Forbidden
      message: The Lemnos manager may request only backups. Create this request as another user.
    - expression: >-
        request.operation != 'DELETE' ||
        'lemnos.dev/schedule' in dyn(oldObject).metadata.?labels.orValue({}) &&
        dyn(oldObject).metadata.?ownerReferences.orValue([]).exists(ref, ref.?controller.orValue(false) && {{ include "lemnos.isSchedule" . }})
      reason: Forbidden
      message: The Lemnos manager may delete only requests that a schedule made. Delete this one as another user.
---
{{ include "lemnos.binding" (dict "name" "lemnos-manager-requests" "root" .) }}
