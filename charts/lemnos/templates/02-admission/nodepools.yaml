# A NodePool that a TalosCluster controls mirrors an entry of its workers, and is the
# manager's. Any other stands alone, and is its users'.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-nodepools
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [nodepools, nodepools/status]
  matchConditions:
    - name: others
      expression: request.userInfo.username != {{ include "lemnos.managerUser" . }}
  variables:
    - name: versions
      expression: "oldObject == null ? [dyn(object)] : [dyn(object), dyn(oldObject)]"
    # The garbage collector takes a kind in lower case too.
    - name: owners
      expression: >-
        variables.versions.map(o, o.metadata.?ownerReferences.orValue([]).filter(ref, ref.kind.lowerAscii() == 'taloscluster'))
    - name: mirror
      expression: variables.owners[0].exists(ref, {{ include "lemnos.isMirrored" . }})
    - name: labels
      expression: variables.versions.map(o, o.metadata.?labels.orValue({}))
    - name: sameSpec
      expression: oldObject != null && object.spec == oldObject.spec
  validations:
    - expression: request.?subResource.orValue('') != 'status'
      reason: Forbidden
      message: Only the Lemnos manager writes the status of a NodePool.
    - expression: >-
        variables.owners[0].all(ref, oldObject != null && variables.owners[1].exists(old,
        old.uid == ref.uid && old.name == ref.name && old.kind == ref.kind && old.?controller == ref.?controller))
      reason: Forbidden
      message: >-
        Only the Lemnos manager gives a NodePool a TalosCluster as its owner.
        To move a pool into its cluster's workers, use lemnos pool merge.
    - expression: >-
        !variables.mirror || oldObject == null || variables.sameSpec &&
        variables.labels.all(labels, labels.all(key,
        !key.startsWith('lemnos.dev/') || variables.labels[0][?key] == variables.labels[1][?key]))
      reason: Forbidden
      message: {{ include "lemnos.mirrorRefusal" . | quote }}
    - expression: oldObject == null || object.spec.cluster == oldObject.spec.cluster && object.spec.name == oldObject.spec.name
      reason: Forbidden
      message: The spec.cluster and spec.name of a NodePool cannot change. Make another NodePool.
    # The name of a mirror's pool may be a template, and the garbage collector must be able to orphan that too.
    - expression: variables.sameSpec || object.metadata.name == object.spec.cluster + '-' + object.spec.name
      reason: Forbidden
      messageExpression: >-
        'A NodePool is named after its spec.cluster and spec.name. Name this one ' + object.spec.cluster + '-' + object.spec.name + '.'
---
{{ include "lemnos.binding" (dict "name" "lemnos-nodepools" "root" .) }}
