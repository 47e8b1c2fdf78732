# What a schedule made is pruned, and so are its backups. Not even the manager can mark
# a request afterwards, since that would let it delete a user's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-scheduled-requests
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [{{ include "lemnos.requests" "" }}]
  matchConditions:
    - name: others
      expression: request.operation != 'CREATE' || request.userInfo.username != {{ include "lemnos.managerUser" . }}
  variables:
    - name: versions
      expression: "[dyn(object).metadata, oldObject == null ? dyn({}) : dyn(oldObject).metadata]"
    - name: labels
      expression: variables.versions.map(m, m.?labels[?'lemnos.dev/schedule'])
    # Without blockOwnerDeletion, which the garbage collector edits.
    - name: owners
      expression: >-
        variables.versions.map(m, m.?ownerReferences.orValue([]).filter(ref, {{ include "lemnos.isSchedule" . }})
        .map(ref, [ref.kind, ref.name, ref.uid, dyn(ref.?controller.orValue(false))]))
  validations:
    - expression: >-
        (!variables.labels[0].hasValue() || variables.labels[0] == variables.labels[1]) &&
        variables.owners[0].all(owner, owner in variables.owners[1])
      reason: Forbidden
      message: >-
        Only the Lemnos manager gives a request the label lemnos.dev/schedule or a schedule as its owner, as it creates it.
        Leave both out.
---
{{ include "lemnos.binding" (dict "name" "lemnos-scheduled-requests" "root" .) }}
