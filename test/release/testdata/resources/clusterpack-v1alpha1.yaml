apiVersion: packs.lemnos.dev/v1alpha1
kind: ClusterPack
metadata: {name: stored}
spec: {digest: 'sha256:abababababababababababababababababababababababababababababababab', name: test-name, pullSecretName: test-pull-secret-name, repository: registry.example.com/packs/test,
  revoked: true, version: test-version}
status:
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  observedGeneration: 3
  signature: {keyID: test-key-id, value: dGVzdC1vbmx5}
