# A NodePool that outlived its cluster could be deleted without its machines.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-cluster-deletion
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [DELETE]
        resources: [talosclusters]
  variables:
    - name: pools
      expression: dyn(oldObject).?status.?nodePools.orValue([])
  validations:
    - expression: size(variables.pools) == 0 || namespaceObject.?status.?phase.orValue('') == 'Terminating'
      reason: Forbidden
      messageExpression: >-
        'These NodePools still name the cluster: ' + variables.pools.join(', ') +
        '. To keep their machines, run lemnos pool merge ' + oldObject.metadata.name + '. To give them up, delete the NodePools.'
---
{{ include "lemnos.binding" (dict "name" "lemnos-cluster-deletion" "root" .) }}
