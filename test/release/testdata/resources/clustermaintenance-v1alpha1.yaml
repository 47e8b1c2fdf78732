apiVersion: lemnos.dev/v1alpha1
kind: ClusterMaintenance
metadata: {name: stored, namespace: team}
spec:
  blockOutsideWindows: true
  cluster: prod
  windows:
  - {cron: test-cron, duration: test-duration, timeZone: test-time-zone}
status:
  closesAt: '2026-03-01T12:00:00Z'
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  nextOpening: '2026-03-01T12:00:00Z'
  observedGeneration: 3
  open: true
