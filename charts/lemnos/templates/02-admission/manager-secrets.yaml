# A cluster's Secrets live beside its TalosCluster, among other people's.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-manager-secrets
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [secrets]
  matchConditions:
    - name: manager
      expression: request.userInfo.username == {{ include "lemnos.managerUser" . }}
  validations:
    - expression: >-
        [object, oldObject].all(secret, secret == null ||
          secret.metadata.?labels[?'app.kubernetes.io/managed-by'].orValue('') == 'lemnos')
      reason: Forbidden
      message: >-
        The Lemnos manager may write only Secrets labelled app.kubernetes.io/managed-by=lemnos.
        If this Secret is in its way, rename it, or add the label to hand it over.
    # Kubernetes would turn these into credentials for this cluster.
    - expression: >-
        object == null ||
        !(object.?type.orValue('') in ['kubernetes.io/service-account-token', 'bootstrap.kubernetes.io/token'])
      reason: Forbidden
      message: The Lemnos manager may not write service account or bootstrap tokens. Make this Secret as another user.
---
{{ include "lemnos.binding" (dict "name" "lemnos-manager-secrets" "root" .) }}
