apiVersion: lemnos.dev/v1alpha1
kind: EtcdMaintenance
metadata:
  name: undo-the-move
spec:
  cluster: prod
  operation: restore
  ageKeyRef: {name: backup-key}
  allow: [rewind]
