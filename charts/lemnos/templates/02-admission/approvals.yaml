# An approval is a person's answer to a plan that they could see.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-approvals
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [runnerconfigs]
  variables:
    - name: after
      expression: dyn(object).metadata.?annotations.orValue({})
    - name: before
      expression: "oldObject == null ? {} : dyn(oldObject).metadata.?annotations.orValue({})"
    - name: written
      expression: variables.after.filter(key, !(key in variables.before) || variables.before[key] != variables.after[key])
    - name: approves
      expression: "'lemnos.dev/approved' in variables.written"
    - name: gitOps
      expression: {{ .Values.admission.gitOpsAccounts | default list | toStrings | toJson | toJson }}
  validations:
    - expression: oldObject != null || !variables.approves
      reason: Forbidden
      message: A run cannot be created with the annotation lemnos.dev/approved. Read its steps once it exists, and annotate it then.
    - expression: >-
        !variables.approves ||
        !(request.userInfo.username == {{ include "lemnos.managerUser" . }} || request.userInfo.username in variables.gitOps)
      reason: Forbidden
      message: Neither the Lemnos manager nor a GitOps account can approve a run. Have a person set lemnos.dev/approved.
    - expression: >-
        !variables.approves ||
        authorizer.group('lemnos.dev').resource('runnerconfigs').namespace(request.namespace).name(request.name).check('approve').allowed()
      reason: Forbidden
      message: Approving a run takes the verb approve on runnerconfigs. Ask to be bound to the ClusterRole lemnos-approver.
    # Checked with each approval too, which would otherwise inherit a name that was left there.
    - expression: >-
        !(variables.approves || 'lemnos.dev/approved-by' in variables.written) ||
        !('lemnos.dev/approved-by' in variables.after) ||
        variables.after['lemnos.dev/approved-by'] == request.userInfo.username
      reason: Forbidden
      messageExpression: >-
        'The annotation lemnos.dev/approved-by must be your own user name. Set it to ' + request.userInfo.username + ', or remove it.'
---
{{ include "lemnos.binding" (dict "name" "lemnos-approvals" "root" .) }}
