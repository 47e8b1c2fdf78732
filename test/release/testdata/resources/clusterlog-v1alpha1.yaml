apiVersion: lemnos.dev/v1alpha1
kind: ClusterLog
metadata: {name: stored, namespace: team}
revisions:
- dropped: 3
  entries:
  - approvedBy: test-approved-by
    finishedAt: '2026-03-01T12:00:00Z'
    id: test-id
    message: test-message
    nodes:
    - actions: [test-actions]
      message: test-message
      name: test-name
      state: test-state
    operation: test-operation
    origin: {by: test-by, generation: 3, kind: test-kind, name: test-name}
    repeats: 3
    result: Cancelled
    run: test-run
    startedAt: '2026-03-01T12:00:00Z'
    summary: test-summary
  number: 3
  talosVersion: test-talos-version
