apiVersion: lemnos.dev/v1alpha1
kind: UpgradePolicy
metadata: {name: stored, namespace: team}
spec:
  allow: [wipe=worker-0]
  cluster: prod
  gates:
  - expression: test-expression
    name: test-name
    nodeCondition: {status: 'False', type: test-type}
    object: {apiVersion: test-api-version, kind: test-kind, labelSelector: test-label-selector, name: test-name, namespace: test-namespace}
  kubernetesVersion: v1.12.6
  maxUnavailable: 25%
  nodes: [test-nodes]
  pools: [test-pools]
  settle: test-settle
  skip: [test-skip]
  strategy: parallel
  talosVersion: v1.12.6
status:
  approvedBy: test-approved-by
  attempts: 3
  backup: {durable: true, id: test-id, store: test-store}
  blockedSince: '2026-03-01T12:00:00Z'
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  currentNodes: [test-current-nodes]
  doneNodes: [test-done-nodes]
  failedNodes: [test-failed-nodes]
  finishedAt: '2026-03-01T12:00:00Z'
  journalled: true
  observedGeneration: 3
  phase: Failed
  run: test-run
  startedAt: '2026-03-01T12:00:00Z'
  summary: test-summary
