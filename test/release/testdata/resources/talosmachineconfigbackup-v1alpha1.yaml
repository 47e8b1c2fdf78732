apiVersion: lemnos.dev/v1alpha1
kind: TalosMachineConfigBackup
metadata: {name: stored, namespace: team}
spec:
  ageRecipients: [test-age-recipients]
  cluster: prod
  encryption: none
  retention: {count: 3, maxAge: test-max-age}
  s3:
    caFile: test-ca-file
    endpoint: test-endpoint
    pathStyle: true
    region: test-region
    secretRef: {name: test-name}
  store: test-store
  volume: {claimName: test-claim-name}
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
