apiVersion: packs.lemnos.dev/v1alpha1
kind: PackReceipt
metadata: {name: stored, namespace: team}
status:
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  verified: {digest: test-digest, keyID: test-key-id, version: test-version}
