apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LemnosMachine
metadata: {name: stored, namespace: team}
spec:
  additionsSecretName: test-additions-secret-name
  host: test-host
  hostSelector:
    matchExpressions:
    - key: test-key
      operator: test-operator
      values: [test-values]
    matchLabels: {key: test-match-labels}
  providerID: test-provider-id
  record:
    address: 192.0.2.11
    bootID: test-boot-id
    hostname: test-hostname
    installer: test-installer
    macs: [test-macs]
    pool: test-pool
    since: '2026-03-01T12:00:00Z'
    stage: Wiping
    uuid: test-uuid
  wipeInstallDisk: true
status:
  addresses:
  - {address: 192.0.2.11, type: test-type}
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  failureDomain: test-failure-domain
  initialization: {provisioned: true}
