apiVersion: lemnos.dev/v1alpha1
kind: ClusterReset
metadata:
  name: the-end
spec:
  cluster: prod
