apiVersion: lemnos.dev/v1alpha1
kind: TalosMachine
metadata: {name: stored, namespace: team}
spec:
  address: 192.0.2.11
  cluster: prod
  host: test-host
  installDisk: test-install-disk
  installer: test-installer
  kubernetesVersion: test-kubernetes-version
  labels: {key: test-labels}
  manage: none
  node: test-node
  patches: [test-patches]
  pool: test-pool
  providerID: test-provider-id
  role: worker
  taints: {key: test-taints}
  talosVersion: test-talos-version
status:
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  config: test-config
  cordoned: true
  etcd: test-etcd
  kubernetesVersion: test-kubernetes-version
  observedGeneration: 3
  stage: test-stage
  state: test-state
  talosVersion: test-talos-version
