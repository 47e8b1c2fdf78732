apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LemnosMachineTemplate
metadata: {name: stored, namespace: team}
spec:
  template:
    metadata:
      annotations: {key: test-annotations}
      labels: {key: test-labels}
    spec:
      additionsSecretName: test-additions-secret-name
      hostSelector:
        matchExpressions:
        - key: test-key
          operator: test-operator
          values: [test-values]
        matchLabels: {key: test-match-labels}
      wipeInstallDisk: true
status:
  capacity: {key: 2Gi}
