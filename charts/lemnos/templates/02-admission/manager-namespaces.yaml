# RBAC cannot grant a right by the prefix of a namespace, so the manager has its
# rights everywhere, and this takes them back.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: lemnos-manager-namespaces
  labels:
    {{- include "lemnos.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [namespaces, configmaps, serviceaccounts]
      - apiGroups: [batch]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [jobs]
      - apiGroups: [rbac.authorization.k8s.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [roles, rolebindings]
      - apiGroups: [kubevirt.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [virtualmachines]
      - apiGroups: [kamaji.clastix.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [tenantcontrolplanes]
      - apiGroups: [cluster.x-k8s.io, controlplane.cluster.x-k8s.io, bootstrap.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE, DELETE]
        resources: [clusters, machinehealthchecks, taloscontrolplanes, talosconfigtemplates, lemnosclusters, lemnosmachinetemplates]
      # Those of other namespaces are only scaled down, and LemnosMachines only kept.
      - apiGroups: [cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
        apiVersions: ["*"]
        operations: [CREATE, DELETE]
        resources: [machinedeployments, lemnosmachines]
  matchConditions:
    - name: manager
      expression: request.userInfo.username == {{ include "lemnos.managerUser" . }}
  validations:
    - expression: >-
        (request.resource.resource == 'namespaces' ? request.name : request.namespace).startsWith('lemnos-tenant-')
      reason: Forbidden
      message: >-
        The Lemnos manager may write only namespaces named lemnos-tenant-*, and what runs in them.
        Make this change as another user.
---
{{ include "lemnos.binding" (dict "name" "lemnos-manager-namespaces" "root" .) }}
