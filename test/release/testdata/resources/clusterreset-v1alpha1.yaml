apiVersion: lemnos.dev/v1alpha1
kind: ClusterReset
metadata: {name: stored, namespace: team}
spec:
  allow: [wipe=worker-0]
  cluster: prod
  skip: [test-skip]
  wipeDataDisks: true
  wipeSystemDisk: true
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
