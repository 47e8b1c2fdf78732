apiVersion: access.lemnos.dev/v1alpha1
kind: PermissionSnapshot
metadata: {name: stored, namespace: team}
spec:
  expires: '2026-03-01T12:00:00Z'
  mode: strict
  payload: dGVzdC1vbmx5
  signature: {keyID: test-key-id, value: dGVzdC1vbmx5}
  subject: test-subject
  version: 3
status:
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  profiles:
  - {digest: test-digest, error: test-error, name: test-name}
  sweptAt: '2026-03-01T12:00:00Z'
