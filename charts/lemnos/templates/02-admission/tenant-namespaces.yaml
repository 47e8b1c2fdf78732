# A tenant namespace holds a cluster's credentials, and its label says whose they are.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-tenant-namespaces
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        # Labels can be written through the subresources too.
        resources: [namespaces, namespaces/status, namespaces/finalize]
  matchConditions:
    - name: tenant
      expression: object.metadata.name.startsWith('lemnos-tenant-')
  validations:
    - expression: oldObject != null || request.userInfo.username == {{ include "lemnos.managerUser" . }}
      reason: Forbidden
      message: >-
        Only the Lemnos manager creates namespaces named lemnos-tenant-*.
        Apply a TalosCluster to get one, or choose another name.
    - expression: >-
        oldObject == null ||
        object.metadata.?labels[?'lemnos.dev/owner-namespace'] == oldObject.metadata.?labels[?'lemnos.dev/owner-namespace']
      reason: Forbidden
      message: >-
        The label lemnos.dev/owner-namespace of a tenant namespace cannot change. To move a cluster,
        delete its TalosCluster and then this namespace, and apply the TalosCluster in its new place.
---
{{ include "lemnos.binding" (dict "name" "lemnos-tenant-namespaces" "root" .) }}
