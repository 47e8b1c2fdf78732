apiVersion: access.lemnos.dev/v1alpha1
kind: RBACProfile
metadata: {name: stored, namespace: team}
spec:
  clusterSelector:
    matchExpressions:
    - key: test-key
      operator: test-operator
      values: [test-values]
    matchLabels: {key: test-match-labels}
  clusters: [test-clusters]
  grants:
  - namespaces: [test-namespaces]
    permissionSets: [test-permission-sets]
    rules:
    - apiGroups: [test-api-groups]
      nonResourceURLs: [test-non-resource-urls]
      resourceNames: [test-resource-names]
      resources: [test-resources]
      verbs: [test-verbs]
  management: true
  principal: {kind: Group, name: test-name, namespace: test-namespace}
status:
  clusters: 3
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  observedGeneration: 3
  provisioned: true
  ready: 3
  refusals:
  - more: 3
    policy: test-policy
    rules: [test-rules]
