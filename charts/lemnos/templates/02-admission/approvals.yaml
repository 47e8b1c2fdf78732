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
        resources: [runnerconfigs, {{ include "lemnos.requests" "" }}]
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
      message: A run or a request cannot be created with the annotation lemnos.dev/approved. Read its plan once it exists, and annotate it then.
    - expression: >-
        !variables.approves ||
        !(request.userInfo.username == {{ include "lemnos.managerUser" . }} || request.userInfo.username in variables.gitOps)
      reason: Forbidden
      message: Neither the Lemnos manager nor a GitOps account can approve a run or a request. Have a person set lemnos.dev/approved.
    - expression: >-
        !variables.approves ||
        authorizer.group('lemnos.dev').resource(request.resource.resource).namespace(request.namespace).name(request.name).check('approve').allowed()
      reason: Forbidden
      messageExpression: >-
        'Approving this takes the verb approve on ' + request.resource.resource + '. Ask to be bound to the ClusterRole lemnos-approver.'
    # A run is its plan, but a request has none until it waits.
    - expression: >-
        !variables.approves || oldObject == null || request.resource.resource == 'runnerconfigs' ||
        dyn(oldObject).?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.reason == 'AwaitingApproval')
      reason: Forbidden
      message: This request is not waiting for approval. Annotate it once its Ready condition has the reason AwaitingApproval.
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
