apiVersion: lemnos.dev/v1alpha1
kind: RunnerConfig
metadata: {name: stored, namespace: team}
spec:
  allow: [test-allow]
  approvalReason: test-approval
  attempt: 3
  backupID: test-backup-id
  cluster: prod
  delegated: true
  digest: test-digest
  exact: true
  needs:
    actions: [test-actions]
    talosMinors: [test-talos-minors]
  operation: remove-pack
  origin: {by: test-by, generation: 3, kind: test-kind, name: test-name}
  pack: {clusterPack: test-cluster-pack, delete: true, digest: test-digest, firstCNI: true, name: test-name, profiles: test-profiles, queue: test-queue,
    timeout: 1h30m0s}
  stepCount: 3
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
  summary: test-summary
  talosVersion: test-talos-version
status:
  approvedBy: test-approved-by
  backupID: test-backup-id
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  done: 3
  executor:
    actions: [test-actions]
    image: test-image
    talosMinors: [test-talos-minors]
    version: test-version
  finishedAt: '2026-03-01T12:00:00Z'
  observedGeneration: 3
  phase: Cancelled
  progressedAt: '2026-03-01T12:00:00Z'
  startedAt: '2026-03-01T12:00:00Z'
  steps:
  - {action: test-action, id: test-id, message: test-message, node: test-node, state: test-state}
