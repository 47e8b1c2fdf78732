apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LemnosClusterTemplate
metadata: {name: stored, namespace: team}
spec:
  template:
    metadata:
      annotations: {key: test-annotations}
      labels: {key: test-labels}
    spec:
      controlPlaneEndpoint: {host: test-host, port: 3}
      failureDomains: [test-failure-domains]
      hostLimits: {key: 3}
      wipeInstallDisks: true
