apiVersion: lemnos.dev/v1alpha1
kind: MaintenanceBundle
metadata: {name: stored, namespace: team}
spec:
  ageRecipients: [test-age-recipients]
  allow: [wipe=worker-0]
  basis: sha256:abababababababababababababababababababababababababababababababab
  cluster: prod
  encryption: none
  format: 3
  kubernetesVersion: v1.12.6
  nodes: [test-nodes]
  notBefore: '2026-03-01T12:00:00Z'
  operation: defrag
  plannedAt: '2026-03-01T12:00:00Z'
  retention: {count: 3, maxAge: test-max-age}
  s3:
    caFile: test-ca-file
    endpoint: test-endpoint
    pathStyle: true
    region: test-region
    secretRef: {name: test-name}
  skip: [test-skip]
  steps:
  - action: test-action
    cost: test-cost
    diff: [test-diff]
    disk: test-disk
    id: test-id
    macs: [test-macs]
    node: test-node
    reason: AsDeclared
    resumed: true
    uuid: test-uuid
    warnings: [test-warnings]
    wipes: [test-wipes]
  store: test-store
  talosVersion: v1.12.6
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
