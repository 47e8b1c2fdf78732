# The manager acts on what these objects say. Others may delete them, and edit
# metadata that Lemnos does not select by, as the garbage collector must.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-records
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources:
          - agentlogs
          - clusterlogs
          - driftsignals
          - rosters
          - runnerconfigs
          - runnerconfigs/status
          - talosmachines
          - talosmachines/status
      - apiGroups: [packs.lemnos.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [packinstalleds, packinstalleds/status]
      # A request that has Succeeded can count as desired state.
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [{{ include "lemnos.requests" "/status" }}]
  matchConditions:
    - name: others
      expression: request.userInfo.username != {{ include "lemnos.managerUser" . }}
  variables:
    - name: versions
      expression: "[dyn(object), dyn(oldObject)]"
    - name: contents
      expression: variables.versions.map(o, [o.?spec, o.?status, o.?revisions, o.?sites, o.?pools, o.?machines, o.?events, o.?cursors, o.?dropped, o.?lost])
    - name: labels
      expression: variables.versions.map(o, o.metadata.?labels.orValue({}))
  validations:
    - expression: >-
        oldObject != null && variables.contents[0] == variables.contents[1] &&
        variables.labels.all(labels, labels.all(key,
        !key.startsWith('lemnos.dev/') || variables.labels[0][?key] == variables.labels[1][?key]))
      reason: Forbidden
      messageExpression: >-
        request.resource.resource in {{ include "lemnos.requests" "" | splitList ", " | toJson }} ?
        'Only the Lemnos manager writes the status of a request. To stop one, annotate it with lemnos.dev/cancel.' :
        'Only the Lemnos manager creates or changes a ' + request.kind.kind + '. Edit the TalosCluster instead.'
---
{{ include "lemnos.binding" (dict "name" "lemnos-records" "root" .) }}
