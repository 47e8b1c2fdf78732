apiVersion: lemnos.dev/v1alpha1
kind: Roster
metadata: {name: stored, namespace: team}
machines:
- address: 192.0.2.11
  config: test-config
  discarded: true
  host: test-host
  joined: true
  leaving: Lost
  mac: 02:00:00:00:00:11
  name: test-name
  pool: test-pool
  problem: {message: test-message, reason: AsDeclared}
  providerID: test-provider-id
  requestedAt: '2026-03-01T12:00:00Z'
  revision: test-revision
  schematicID: test-schematic-id
  site: test-site
  started: true
  state: Gone
  talosVersion: test-talos-version
  unreadySince: '2026-03-01T12:00:00Z'
  uuid: test-uuid
  worked: true
pools:
- autoscaling: {max: 3, min: 3}
  name: test-name
  problem: {message: test-message, reason: AsDeclared}
  size: 3
  template:
    arch: test-arch
    cpus: 3
    diskGiB: 3
    labels: {key: test-labels}
    memoryMiB: 3
    revision: test-revision
    taints: {key: test-taints}
sites:
- id: test-id
  owner: test-owner
  problem: {message: test-message, reason: AsDeclared}
  source:
    azure:
      account:
        images:
        - {arch: arm64, id: test-id, schematicID: abababababababababababababababababababababababababababababababab, talosVersion: v1.12.6}
        region: test
        resourceGroup: test-resource-group
        secretRef: {name: test-name}
        subnetID: /subscriptions/test
        subscription: 00000000-0000-4000-8000-000000000001
      diskSize: 8Gi
      location: test-location
      size: test-size
      zone: '2'
    hetzner:
      account:
        firewallIDs: [3]
        images:
        - {arch: arm64, id: test-id, schematicID: abababababababababababababababababababababababababababababababab, talosVersion: v1.12.6}
        networkID: 3
        private: true
        region: test-region
        secretRef: {name: test-name}
      location: test-location
      serverType: test-server-type
    hosts:
      selector:
        matchExpressions:
        - key: test-key
          operator: test-operator
          values: [test-values]
        matchLabels: {key: test-match-labels}
    kubevirt:
      blockSize: {logical: 4096, physical: 4096}
      cpus: 3
      diskSize: 8Gi
      instanceType: test-instance-type
      location: test-location
      memory: 8Gi
      scheduling:
        nodeSelector: {key: test-node-selector}
        spreadBy: [test-spread-by]
        tolerations: [test-tolerations]
  surveyed: true
