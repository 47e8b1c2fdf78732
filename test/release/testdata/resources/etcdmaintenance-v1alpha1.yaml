apiVersion: lemnos.dev/v1alpha1
kind: EtcdMaintenance
metadata: {name: stored, namespace: team}
spec:
  ageKeyRef: {key: test-key, name: test-name}
  ageRecipients: [test-age-recipients]
  allow: [wipe=worker-0]
  backupID: test-backup-id
  cluster: prod
  contents: everything
  encryption: none
  operation: defrag
  retention: {count: 3, maxAge: test-max-age}
  s3:
    caFile: test-ca-file
    endpoint: test-endpoint
    pathStyle: true
    region: test-region
    secretRef: {name: test-name}
  skip: [test-skip]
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
