# Asking for a change and making it outside the windows are separate rights.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-emergencies
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [runnerconfigs, {{ include "lemnos.requests" "" }}]
  matchConditions:
    - name: written
      expression: >-
        object.metadata.?annotations[?'lemnos.dev/emergency'].hasValue() && (oldObject == null ||
        object.metadata.?annotations[?'lemnos.dev/emergency'] != oldObject.metadata.?annotations[?'lemnos.dev/emergency'])
  validations:
    - expression: request.userInfo.username != {{ include "lemnos.managerUser" . }}
      reason: Forbidden
      message: The Lemnos manager cannot override a cluster's windows. Have a person set lemnos.dev/emergency.
    - expression: authorizer.group('lemnos.dev').resource('clustermaintenances').namespace(request.namespace).check('override').allowed()
      reason: Forbidden
      message: The annotation lemnos.dev/emergency takes the verb override on clustermaintenances. Ask to be bound to the ClusterRole lemnos-maintenance.
    - expression: dyn(object).metadata.annotations['lemnos.dev/emergency'].trim() != ''
      message: The annotation lemnos.dev/emergency must say why, since that goes into the cluster's log.
---
{{ include "lemnos.binding" (dict "name" "lemnos-emergencies" "root" .) }}
