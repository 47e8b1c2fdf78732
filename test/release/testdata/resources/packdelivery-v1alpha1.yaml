apiVersion: packs.lemnos.dev/v1alpha1
kind: PackDelivery
metadata: {name: stored, namespace: team}
spec:
  clusterSelector:
    matchExpressions:
    - key: test-key
      operator: test-operator
      values: [test-values]
    matchLabels: {key: test-match-labels}
  clusters: [test-clusters]
  dependsOn: [test-depends-on]
  pack: test-pack
  queue: test-queue
  removal: delete
  timeout: 1h30m0s
status:
  clusters: 3
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  observedGeneration: 3
  ready: 3
