apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LemnosCluster
metadata: {name: stored, namespace: team}
spec:
  controlPlaneEndpoint: {host: test-host, port: 3}
  failureDomains: [test-failure-domains]
  hostLimits: {key: 3}
  wipeInstallDisks: true
status:
  conditions:
  - {lastTransitionTime: '2026-03-01T12:00:00Z', message: test-message, observedGeneration: 3, reason: AsDeclared, status: Unknown, type: test-type}
  failureDomains:
  - {controlPlane: true, name: test-name}
  initialization: {provisioned: true}
