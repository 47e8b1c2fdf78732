apiVersion: access.lemnos.dev/v1alpha1
kind: PermissionSet
metadata: {name: stored}
spec:
  description: test-description
  rules:
  - apiGroups: [test-api-groups]
    nonResourceURLs: [test-non-resource-urls]
    resourceNames: [test-resource-names]
    resources: [test-resources]
    verbs: [test-verbs]
