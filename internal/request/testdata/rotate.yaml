apiVersion: lemnos.dev/v1alpha1
kind: PKIRotation
metadata:
  name: new-talos-ca
spec:
  cluster: prod
  rotate: talos-ca
