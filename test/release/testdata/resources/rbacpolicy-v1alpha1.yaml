apiVersion: access.lemnos.dev/v1alpha1
kind: RBACPolicy
metadata: {name: stored}
spec:
  ceiling:
  - namespaces: [test-namespaces]
    permissionSets: [test-permission-sets]
    principals:
    - {kind: Group, name: test-name, namespace: test-namespace}
    rules:
    - apiGroups: [test-api-groups]
      nonResourceURLs: [test-non-resource-urls]
      resourceNames: [test-resource-names]
      resources: [test-resources]
      verbs: [test-verbs]
  clusters:
  - {name: test-name, namespace: test-namespace}
  exempt:
  - {kind: Group, name: test-name, namespace: test-namespace}
  management: true
  mode: strict
  snapshotTTL: 1h30m0s
status:
  clusters: 3
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  observedGeneration: 3
