apiVersion: access.lemnos.dev/v1alpha1
kind: PermissionSnapshotReceipt
metadata: {name: stored, namespace: team}
status:
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  expires: '2026-03-01T12:00:00Z'
  keyID: test-key-id
  mode: strict
  version: 3
