apiVersion: lemnos.dev/v1alpha1
kind: Location
metadata: {name: stored}
spec:
  azure:
    account:
      images:
      - {arch: arm64, id: test-id, schematicID: abababababababababababababababababababababababababababababababab, talosVersion: v1.12.6}
      region: test
      resourceGroup: test-resource-group
      secretRef: {name: test-name}
      subnetID: /subscriptions/test
      subscription: 00000000-0000-4000-8000-000000000001
    authority: https://example.com/test
    ca: test-ca
    endpoint: https://example.com/test
  hetzner:
    account:
      firewallIDs: [3]
      images:
      - {arch: arm64, id: test-id, schematicID: abababababababababababababababababababababababababababababababab, talosVersion: v1.12.6}
      networkID: 3
      private: true
      region: test-region
      secretRef: {name: test-name}
    ca: test-ca
    endpoint: https://example.com/test
  kubevirt:
    network: team/prod
    nodeSelector: {key: test-node-selector}
    storageClass: test-storage-class
    tolerable: [test-tolerable]
  limits:
    machines: 3
    machinesPerNamespace: 3
    types: [test-types]
  namespaces: [test-namespaces]
status:
  backend: test-backend
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  machines: 3
  observedGeneration: 3
