apiVersion: access.lemnos.dev/v1alpha1
kind: PermissionSet
metadata:
  name: deploy
spec:
  description: Roll out and debug applications
  rules:
    - {apiGroups: [apps], resources: [deployments, deployments/scale], verbs: [get, list, watch, create, update, patch]}
    - {apiGroups: [""], resources: [pods, pods/log, events], verbs: [get, list, watch]}
---
apiVersion: access.lemnos.dev/v1alpha1
kind: RBACPolicy
metadata:
  name: fleet
spec:
  mode: audit
  ceiling:
    - permissionSets: [deploy]
      namespaces: [shop, staging]
    - principals: [{kind: Group, name: platform}]
      rules:
        - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  exempt:
    - {kind: Group, name: break-glass}
