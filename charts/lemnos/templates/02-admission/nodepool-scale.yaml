# A Scale does not show its NodePool's owner, so the mirrors of its namespace are this policy's parameters.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-nodepool-scale
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: lemnos.dev/v1alpha1, kind: NodePool}
  matchConstraints:
    resourceRules:
      - apiGroups: [lemnos.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [nodepools/scale]
  validations:
    - expression: >-
        params.metadata.name != request.name ||
        !dyn(params).metadata.?ownerReferences.orValue([]).exists(ref, {{ include "lemnos.isMirrored" . }})
      reason: Forbidden
      message: {{ include "lemnos.mirrorRefusal" . | quote }}
---
{{ include "lemnos.binding" (dict "name" "lemnos-nodepool-scale" "root" .) }}
  paramRef:
    selector:
      matchExpressions: [{key: lemnos.dev/cluster, operator: Exists}]
    parameterNotFoundAction: Allow
