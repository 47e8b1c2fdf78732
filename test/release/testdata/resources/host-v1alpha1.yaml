apiVersion: lemnos.dev/v1alpha1
kind: Host
metadata: {name: stored}
spec:
  address: 192.0.2.11
  namespaces: [test-namespaces]
status:
  claim: {capi: true, cluster: prod, keptUntil: '2026-03-01T12:00:00Z', machine: test-machine, namespace: test-namespace, pool: test-pool, revision: test-revision}
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  hardware:
    cpus: 3
    disks:
    - contents: [test-contents]
      model: test-model
      path: test-path
      serial: test-serial
      size: 3
    macs: [test-macs]
    memoryMiB: 3
    talosVersion: test-talos-version
    uuid: test-uuid
  observedGeneration: 3
  phase: Duplicate
